"""`train ablate`: several variants under one recipe and one split, over several seeds."""

from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Literal

from curate.errors import InputError
from curate.files import StrPath, write_atomically
from curate.rows import Part
from curate.verification import open_dataset
from train.asca.ablation_tables import Ablation, summarise
from train.asca.distributed import PROCESSES
from train.asca.settings import TABLES, make_recipe, parse_variant
from train.asca.training import train_asca
from train.evaluation.compare import compare
from train.evaluation.evaluate import evaluate


def ablate(
    variants: Sequence[str] = (),
    *,
    table: int | None = None,
    seeds: Sequence[int] = (0, 1, 2),
    project: StrPath = ".",
    name: str = "ablation",
    part: Part = "val",
    weights: Path | Literal["pretrained"] | None = "pretrained",
    overrides: Mapping[str, object] | None = None,
    device: str | None = None,
    workers: int = 8,
) -> Ablation:
    """Train each variant with each seed, score it on `part`, and write the tables into the project's `runs/`.

    Give the names of variants or one of the paper's `TABLES`; by default, Table 5. Each variant is compared with
    the first. The runs are `runs/NAME-VARIANT-seedN`, so the same call resumes, and a call with more seeds or other
    variants trains only those. The other arguments are those of `train_asca`.
    """
    if variants and table:
        raise InputError("Give --table or the names of variants, not both.")
    if not variants and (table := table or 5) not in TABLES:
        raise InputError(f"The paper compares no models in Table {table}. Choose from 2 to 6.")
    chosen = list(dict.fromkeys(map(parse_variant, TABLES[table] if table else variants)))
    recipes = {seed: {**(overrides or {}), "seed": seed} for seed in seeds}
    for recipe in recipes.values():
        make_recipe(recipe)  # A mistake must not wait for the runs before it.
    if not seeds or "seed" in (overrides or {}):
        raise InputError("Give the seeds with --seeds, such as --seeds 0,1,2.")
    if weights not in ("pretrained", None) and len({variant.network for variant in chosen}) > 1:
        raise InputError(f"{weights} cannot fit several networks. Leave out --weights, or give --weights none.")
    if PROCESSES > 1:
        raise InputError("`train ablate` runs in one process. Start one for each GPU, each with its own --seeds.")

    runs: dict[str, list[Path]] = {variant.name: [] for variant in chosen}
    with open_dataset(project):  # Keeps the split from changing between two runs.
        for (seed, recipe), variant in product(recipes.items(), chosen):
            trained = train_asca(
                project,
                name=f"{name}-{variant.name}-seed{seed}",
                weights=weights,
                overrides=recipe,
                variant=variant,
                device=device,
                workers=workers,
            )
            runs[variant.name].append(trained.run.absolute())
        baseline = runs[chosen[0].name]
        rows = [
            summarise(
                variant,
                [evaluate(run, project=project, part=part, device=device) for run in folders],
                [
                    compare(run, other, project=project, part=part, device=device).difference
                    for run, other in zip(folders, baseline, strict=True)
                    if run != other
                ],
            )
            for variant, folders in runs.items()
        ]
    stem = Path(project, "runs", f"{name}-table{table}-{part}" if table else f"{name}-{part}")
    ablation = Ablation(part=part, seeds=list(recipes), rows=rows, markdown=Path(f"{stem}.md"), csv=Path(f"{stem}.csv"))
    write_atomically(ablation.markdown, ablation.as_markdown().encode())
    write_atomically(ablation.csv, ablation.as_csv())
    return ablation
