"""Writes the folder of a detector's evaluation: a self-contained page, its curves and its scores."""

from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path

from curate.files import write_atomically
from curate.rows import Row
from train.evaluation.figures import draw_curves
from train.evaluation.matching import Matches
from train.evaluation.metrics import curve
from train.evaluation.mistakes import find_mistakes
from train.evaluation.pages import pick_mistakes, write_evaluation
from train.evaluation.summaries import INTERVAL_RULE, METRICS, Evaluation
from train.evaluation.trial import Trial


def write_report(folder: Path, evaluation: Evaluation, trial: Trial, rows: Sequence[Row], matches: Matches) -> None:
    by_class = {name: curve(matches.of_class(label)) for label, name in enumerate(trial.classes)}
    curves = draw_curves({"all classes": curve(matches), **by_class}, evaluation.threshold)
    samples = trial.samples(rows)
    misses, false_alarms = (
        pick_mistakes(mistakes, lambda mistake: rows[mistake.image].group)
        for mistakes in find_mistakes(samples, evaluation.threshold)
    )
    write_evaluation(
        folder / "report.html",
        "detector.html",
        evaluation,
        trial.dataset,
        metrics=METRICS,
        interval_rule=INTERVAL_RULE,
        curves=b64encode(curves).decode(),
        misses=misses,
        false_alarms=false_alarms,
        rows=rows,
        samples=samples,
        classes=trial.classes,
        size_of=trial.dataset.exported_size,
    )
    write_atomically(folder / "curves.png", curves)
