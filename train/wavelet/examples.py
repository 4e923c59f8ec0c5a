"""A part of a dataset as a classifier sees it."""

from dataclasses import dataclass

from curate.arrays import Integers
from curate.manifest import Manifest
from curate.rows import Part, Row
from train.evaluation.classification import LabelMetrics, LabelScores, score_difference, score_labels
from train.wavelet.labels import choose_positive, find_classes, true_labels


@dataclass(frozen=True)
class Examples:
    rows: list[Row]
    labels: Integers
    classes: tuple[str, ...]
    positive: str

    @classmethod
    def of(cls, dataset: Manifest, part: Part, positive: str | None) -> "Examples":
        rows, classes = dataset.part(part), find_classes(dataset)
        return cls(rows, true_labels(dataset, rows, classes), classes, choose_positive(classes, positive))

    @property
    def groups(self) -> list[str]:
        return [str(row.group) for row in self.rows]

    def score(self, answers: Integers) -> LabelScores:
        return score_labels(self.labels, answers, self.groups, self.classes, self.positive)

    def score_difference(self, first: Integers, second: Integers) -> LabelMetrics:
        return score_difference(self.labels, first, second, self.groups, self.classes, self.positive)
