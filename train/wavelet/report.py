"""Writes the folder of a classifier's evaluation: a self-contained page, and its scores."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from curate.arrays import Floats
from curate.manifest import Manifest
from curate.rows import Row
from train.evaluation.classification import METRICS
from train.evaluation.pages import pick_mistakes, write_evaluation
from train.wavelet.labels import true_labels
from train.wavelet.summaries import INTERVAL_RULE, Evaluation


def write_report(
    page: Path, evaluation: Evaluation, dataset: Manifest, rows: Sequence[Row], probabilities: Floats
) -> None:
    true, predicted = true_labels(dataset, rows, evaluation.classes), probabilities.argmax(axis=1)
    surest_first = np.argsort(-probabilities.max(axis=1), kind="stable").tolist()
    wrong = {
        name: [image for image in surest_first if true[image] == label != predicted[image]]
        for label, name in enumerate(evaluation.classes)
    }
    write_evaluation(
        page,
        "classifier.html",
        evaluation,
        dataset,
        metrics=METRICS,
        interval_rule=INTERVAL_RULE,
        mistakes={name: pick_mistakes(images, lambda image: rows[image].group) for name, images in wrong.items()},
        rows=rows,
        probabilities=probabilities,
    )
