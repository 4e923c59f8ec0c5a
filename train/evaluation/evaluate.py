"""`train eval RUN`"""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec.structs import asdict

from curate.files import StrPath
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
        rows = trial.admit(part)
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
            leaking=trial.count_leaking(rows),
            skipped=len(dataset.part(part)) - len(rows),
            by=_breakdowns(trial, rows, matches),
            notes=[*trial.caveats(rows, part), *dataset_caveats(dataset, rows, part, classes)],
            report=folder / "report.html" if report else None,
        )
        if report:
            from train.evaluation.report import write_report  # Matplotlib takes a second to import.

            write_report(folder, evaluation, trial, rows, matches)
    return evaluation


def _breakdowns(trial: Trial, rows: Sequence[Row], matches: Matches) -> dict[str, dict[str, Scores]]:
    groups = np.array([row.group for row in rows])

    def among(chosen: Sequence[bool], matches: Matches = matches) -> Scores:
        mask = np.array(chosen)
        return score(matches.of_images(mask), trial.threshold, groups[mask].tolist())

    def by_class() -> Iterator[tuple[str, Scores]]:
        for label, name in enumerate(trial.classes):
            if any(labelled := [name in trial.dataset.labelled_classes(row) for row in rows]):
                yield name, among(labelled, matches.of_class(label))

    samples, everywhere = trial.samples(rows), [True] * len(rows)
    return {
        "class": dict(by_class()),
        "size": {name: among(everywhere, match(samples, len(trial.classes), size)) for name, size in SIZES.items()},
        **{kind: {name: among(mask) for name, mask in masks.items()} for kind, masks in trial.slices(rows).items()},
    }
