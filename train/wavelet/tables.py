"""`train wavelet-tables`: the paper's comparisons, on a project's dataset."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import groupby, product
from pathlib import Path
from typing import Any, get_args

import torch
from msgspec.structs import asdict, replace

from curate.arrays import Integers
from curate.errors import InputError
from curate.files import StrPath, write_atomically
from curate.manifest import Manifest
from curate.rows import Part
from curate.verification import open_dataset
from train.evaluation.admission import held_out_part
from train.evaluation.classification import LabelScores
from train.runs import run_folder
from train.wavelet.backbones import Backbone, load_backbone
from train.wavelet.comparisons import Cell, Gain, Tables
from train.wavelet.engine import find_device
from train.wavelet.evaluation import dataset_caveats
from train.wavelet.examples import Examples
from train.wavelet.features import extract
from train.wavelet.model import Extractor
from train.wavelet.settings import (
    FOLDS,
    BackboneName,
    Classifier,
    Folding,
    Optimizer,
    Recipe,
    Reduction,
    Wavelet,
    make_recipe,
)
from train.wavelet.training import train_wavelet
from train.wavelet.validation import Fold, cross_validate, fit_and_answer, plan_folds


def fill_tables(
    project: StrPath = ".",
    *,
    manifest: StrPath | None = None,
    name: str = "wavelet-tables",
    wavelets: Sequence[Wavelet] = (),
    backbones: Sequence[BackboneName] = (),
    classifiers: Sequence[Classifier] = (),
    optimizers: Sequence[Optimizer] = (),
    weights: StrPath | None = None,
    overrides: Mapping[str, object] | None = None,
    positive: str | None = None,
    part: Part | None = None,
    cv: Sequence[Folding] | None = None,
    folds: int = FOLDS,
    device: str | None = None,
) -> Tables:
    """Score many methods by cross-validation and on a held-out part, and write `name`.md and .csv into `runs/`.

    Table 3 crosses the wavelets, and always the plain image, with the backbones and classifiers: by default all, less
    a backbone whose weights cannot be had. Table 5 varies the reduction of the first method. With `optimizers`,
    Table 6 fine-tunes that method, each time as a run of its own. The other arguments are those of `train_wavelet`.
    """
    stem, chosen_device, values = run_folder(project, name), find_device(device), dict(overrides or {})
    if values.get("fine_tune"):
        raise InputError("Tables 3 and 5 need a frozen backbone. Name the optimizers of Table 6 in `optimizers`.")
    axes = product(
        backbones or get_args(BackboneName),
        [*(wavelets or get_args(Wavelet)), "none"],
        classifiers or get_args(Classifier),
    )
    crossed = [make_recipe(values | {"backbone": b, "wavelet": w, "classifier": c}) for b, w, c in dict.fromkeys(axes)]
    with open_dataset(Path(manifest or project)) as dataset:
        part = held_out_part(dataset, part)
        train, held_out = Examples.of(dataset, "train", positive), Examples.of(dataset, part, positive)
        plans, notes = plan_folds(train, ["groups"] if cv is None else cv, folds, crossed[0].seed)
        loaded, absent = _load_backbones(crossed, weights, required=bool(backbones))
        crossed = [recipe for recipe in crossed if recipe.backbone in loaded]
        first = asdict(crossed[0])
        reduced = [make_recipe(first | {"reduction": reduction}) for reduction in get_args(Reduction)]
        tuned = [make_recipe(first | {"fine_tune": optimizer}) for optimizer in dict.fromkeys(optimizers)]

        answers = dict(_answer_all([*crossed, *reduced], loaded, dataset, train, held_out, plans, chosen_device))
        scored: dict[str, Examples] = {**dict.fromkeys(plans, train), part: held_out}
        scores = {
            recipe: {
                basis: examples.score(labels) for (basis, examples), labels in zip(scored.items(), found, strict=True)
            }
            for recipe, found in answers.items()
        }
        for recipe in tuned:
            result = train_wavelet(
                project,
                manifest=manifest,
                weights=weights,
                overrides=asdict(recipe),
                positive=positive,
                part=part,
                device=device,
            )
            scores[recipe] = {part: LabelScores(**{key: getattr(result, key) for key in LabelScores.__struct_fields__})}
    basis, examples = next(iter(scored.items()))
    members = {3: crossed, 5: reduced, 6: [crossed[0], *tuned] if tuned else []}
    tables = Tables(
        part=part,
        positive=train.positive,
        folds={folding: len(plan) for folding, plan in plans.items()},
        cells=[Cell(table, recipe, scores[recipe]) for table, recipes in members.items() for recipe in recipes],
        gains=[
            Gain(
                recipe,
                basis,
                examples.score_difference(answers[recipe][0], answers[replace(recipe, wavelet="none")][0]),
            )
            for recipe in crossed
            if recipe.wavelet != "none" and recipe.classifier == crossed[0].classifier
        ],
        notes=[*absent, *notes, *_leaks(dataset, train, held_out), *dataset_caveats(dataset, held_out.rows)],
        markdown=Path(f"{stem}.md"),
        csv=Path(f"{stem}.csv"),
    )
    stem.parent.mkdir(exist_ok=True)
    write_atomically(tables.markdown, tables.as_markdown().encode())
    write_atomically(tables.csv, tables.as_csv())
    return tables


def _load_backbones(
    recipes: Sequence[Recipe], weights: StrPath | None, required: bool
) -> tuple[dict[BackboneName, Backbone], list[str]]:
    """All of them before any work, so that a failure does not wait for hours of it."""
    loaded, absent = {}, []
    for name in dict.fromkeys(recipe.backbone for recipe in recipes):
        try:
            loaded[name] = load_backbone(name, weights)
        except InputError as error:
            if required:
                raise
            absent.append(f"Left out: {name}. {error}")
    if not loaded:
        raise InputError("\n".join(["No backbone can be had.", *absent]))
    return loaded, absent


def _answer_all(
    recipes: Sequence[Recipe],
    backbones: Mapping[BackboneName, Backbone],
    dataset: Manifest,
    train: Examples,
    held_out: Examples,
    plans: Mapping[Folding, list[Fold]],
    device: torch.device,
) -> Iterator[tuple[Recipe, tuple[Integers, ...]]]:
    """Each recipe's answers under each plan, and then for the held-out images. What recipes share is done once."""
    for (backbone, _), alike in _grouped(dict.fromkeys(recipes), lambda recipe: (recipe.backbone, recipe.wavelet)):
        features = extract(Extractor(alike[0], backbones[backbone]), dataset, train.rows + held_out.rows, device).values
        known, unknown = features[: len(train.rows)], features[len(train.rows) :]
        for _, batch in _grouped(alike, lambda recipe: recipe.reduction):
            answers = [cross_validate(known, train.labels, plan, batch) for plan in plans.values()]
            answers.append(fit_and_answer(known, train.labels, unknown, batch))
            yield from zip(batch, zip(*answers, strict=True), strict=True)


def _grouped(recipes: Iterable[Recipe], key: Callable[[Recipe], Any]) -> list[tuple[Any, list[Recipe]]]:
    return [(value, list(alike)) for value, alike in groupby(sorted(recipes, key=key), key)]


def _leaks(dataset: Manifest, train: Examples, held_out: Examples) -> Iterator[str]:
    known = set(train.groups)
    if leaking := sum(group in known for group in held_out.groups):
        yield f"The {dataset.header.method} split leaks: {leaking:,} of the held-out images show a scene of train."
