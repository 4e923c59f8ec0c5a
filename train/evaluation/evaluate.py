"""`train eval RUN`"""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec.structs import asdict

from curate.errors import InputError
from curate.files import StrPath
from curate.phrases import counted, some_of
from curate.rows import Part, Row
from curate.verification import open_dataset
from train.evaluation.matching import SIZES, Matches, match
from train.evaluation.network import find_run
from train.evaluation.resampling import Scores, score
from train.evaluation.samples import read_image
from train.evaluation.summaries import Evaluation
from train.evaluation.trial import Trial, dataset_caveats, scored_classes


def evaluate(
    run: StrPath,
    *,
    project: StrPath = ".",
    part: Part = "val",
    skip_seen: bool = False,
    device: str | None = None,
    report: bool = False,
) -> Evaluation:
    """Score a run's best epoch on the val or test part of the project's dataset as it is now.

    `run` is a folder, or a name in the project's `runs/`. Raises `InputError` if it trained on an image or a scene
    of that part, unless `skip_seen` leaves those out. A run on a random or published split may be scored on that
    split's leaking scenes, which the result counts. With `report`, a page, the curves and the result are written
    to `eval/PART/` in the run's folder.
    """
    found = find_run(run, project)
    with open_dataset(project) as dataset:
        classes = scored_classes(dataset, part, [found])
        trial = Trial(found, dataset, classes, device, skip_seen)
        rows = trial.allowed(part)
        skipped = [row for row in dataset.part(part) if trial.excludes(row)]
        if not rows or (skipped and not skip_seen):
            raise _refusal(trial, part, skipped, some_left=bool(rows))
        threshold, samples = trial.threshold, trial.samples(rows)
        matches = match(samples, len(classes))
        folder = found.folder / "eval" / part
        evaluation = Evaluation(
            **asdict(score(matches, threshold, [str(row.group) for row in rows])),
            **asdict(trial.network.cost(read_image(dataset.project / str(rows[0].path)))),
            run=found.folder,
            part=part,
            images_sha256=dataset.header.images_sha256,
            threshold=threshold,
            split_method=dataset.header.method,
            leaking=sum(map(trial.exposure.knows_scene, rows)),
            skipped=len(skipped),
            by=_breakdowns(trial, rows, matches),
            notes=[*trial.caveats(rows, part), *dataset_caveats(dataset, rows, part, classes)],
            report=folder / "report.html" if report else None,
        )
        if report:
            from train.evaluation.report import write_report  # Matplotlib takes a second to import.

            write_report(folder, evaluation, trial, rows, matches)
    return evaluation


def _breakdowns(trial: Trial, rows: Sequence[Row], matches: Matches) -> dict[str, dict[str, Scores]]:
    groups, sources = np.array([row.group for row in rows]), trial.dataset.header.sources

    def among(chosen: Sequence[bool], matches: Matches = matches) -> Scores:
        mask = np.array(chosen)
        return score(matches.of_images(mask), trial.threshold, groups[mask].tolist())

    def by(keys: list[str]) -> dict[str, Scores]:
        return {value: among([key == value for key in keys]) for value in sorted(set(keys))}

    def by_class() -> Iterator[tuple[str, Scores]]:
        for label, name in enumerate(trial.classes):
            if any(labelled := [name in trial.dataset.labelled_classes(row) for row in rows]):
                yield name, among(labelled, matches.of_class(label))

    samples, everywhere = trial.samples(rows), [True] * len(rows)
    breakdowns = {
        "class": dict(by_class()),
        "size": {name: among(everywhere, match(samples, len(trial.classes), size)) for name, size in SIZES.items()},
        "source": by([row.source for row in rows]),
        "origin": by(["synthetic" if sources[row.source].synthetic else "real" for row in rows]),
    }
    if any(known := [trial.exposure.knows_scene(row) for row in rows]):
        breakdowns["scene"] = by(["trained on" if is_known else "new" for is_known in known])
    return breakdowns


def _refusal(trial: Trial, part: Part, seen: list[Row], some_left: bool) -> InputError:
    same = [row for row in seen if row.content in trial.exposure.images]
    related = [row for row in seen if row.content not in trial.exposure.images]
    findings = [
        f"{what} {counted(len(rows), 'image')} now in {part} ({some_of([row.name for row in rows], 2)})"
        for what, rows in (("on", same), ("on the scenes of", related))
        if rows
    ]
    return InputError(
        f"{trial.run.folder} trained {', and '.join(findings)}, so a score would flatter it. "
        "Train again on the present split, or restore the split that it had"
        + (", or score only the other images with --skip-seen." if some_left else ".")
    )
