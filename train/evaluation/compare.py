"""`train eval RUN --against OTHER`"""

from msgspec.structs import asdict

from curate.files import StrPath
from curate.rows import Part
from curate.verification import open_dataset
from train.evaluation.admission import shared_rows
from train.evaluation.matching import match
from train.evaluation.network import find_run
from train.evaluation.resampling import Term, score, score_combination
from train.evaluation.summaries import Comparison, Contender
from train.evaluation.trial import Trial, dataset_caveats, scored_classes


def compare(
    run: StrPath,
    against: StrPath,
    *,
    project: StrPath = ".",
    part: Part = "val",
    skip_seen: bool = False,
    device: str | None = None,
) -> Comparison:
    """Score two runs on the same images, and give each difference an interval by paired resampling of groups.

    The images are those that are in `part` now and were when each run trained, less any whose scene either has
    trained on. Each run has its own threshold from val. The intervals cover the choice of scenes, not of seeds.
    """
    runs = [find_run(name, project) for name in (run, against)]
    with open_dataset(project) as dataset:
        classes = scored_classes(dataset, part, runs)
        trials = [Trial(found, dataset, classes, device, skip_seen) for found in runs]
        rows = shared_rows(trials[0], trials[1], part)
        groups = [str(row.group) for row in rows]
        outcomes = [(match(trial.samples(rows), len(classes)), trial.threshold) for trial in trials]
    first, second = (
        Contender(
            **asdict(score(matches, threshold, groups)),
            run=trial.run.folder,
            threshold=threshold,
            parameters=trial.network.model.count_parameters(),
            leaking=trial.count_leaking(rows),
        )
        for trial, (matches, threshold) in zip(trials, outcomes, strict=True)
    )
    notes = [note for trial in trials for note in trial.caveats(rows, part)]
    return Comparison(
        **asdict(first),
        part=part,
        skipped=len(dataset.part(part)) - len(rows),
        against=second,
        difference=score_combination([Term(1, *outcomes[0]), Term(-1, *outcomes[1])], groups),
        notes=[*notes, *dataset_caveats(dataset, rows, part, classes)],
    )
