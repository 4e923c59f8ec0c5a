"""What training and scoring a classifier return, and how they read."""

from collections.abc import Iterator
from math import isnan
from pathlib import Path

from curate.phrases import command_line, counted, table
from curate.rows import Method, Part
from train.evaluation.classification import METRICS, LabelMetrics, LabelScores
from train.evaluation.resampling import MIN_GROUPS
from train.evaluation.summaries import difference_table, interval, score_table, value
from train.wavelet.run import Epoch
from train.wavelet.settings import FOLDINGS, Folding, Recipe

FORMAT_VERSION = 1
INTERVAL_RULE = f"An interval needs each class in {MIN_GROUPS} groups or more."


class Contender(LabelScores, frozen=True, kw_only=True):
    run: Path
    parameters: int
    leaking: int  # images whose scene the run trained on


class Evaluation(Contender, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    recipe: Recipe
    classes: tuple[str, ...]
    positive: str
    part: Part
    images_sha256: str
    split_method: Method | None
    skipped: int
    milliseconds: dict[str, float]  # of each stage, for one image
    by: dict[str, dict[str, LabelScores]]
    notes: list[str]
    report: Path | None = None

    def facts(self) -> Iterator[str]:
        yield f"{self.run} on {self.part}: {extent(self)}, with {self.positive} as the positive class."
        if self.skipped:
            yield f"Left out: {counted(self.skipped, 'image')} whose scene the run trained on."
        yield f"{self.recipe.title}; {self.parameters / 1e6:.1f} M parameters."
        stages = ", ".join(f"{stage} {time:.2f}" for stage, time in self.milliseconds.items())
        yield f"Milliseconds for an image: {stages}."

    def describe(self) -> Iterator[str]:
        yield from self._results()
        slices = [
            [f"{kind} {key}", scores.images, *(value(scores, name) for name in METRICS)]
            for kind, by_key in self.by.items()
            for key, scores in by_key.items()
        ]
        yield from [*table([["", "images", *METRICS.values()], *slices]), ""]
        yield from [*_explain_missing_intervals(self), *self.notes]
        if self.report:
            yield f"Next: open {self.report} for the worst mistakes."

    def _results(self) -> Iterator[str]:
        yield from self.facts()
        yield from score_table(self, METRICS, self.part)
        counts = [[name, *row] for name, row in zip(self.classes, self.confusion, strict=True)]
        yield from [*table([["true \\ answered", *self.classes], *counts]), ""]


class Validation(LabelScores, frozen=True, kw_only=True):
    """The answers of all folds, scored together."""

    folds: int


class TrainingSummary(Evaluation, frozen=True, kw_only=True):
    weights: Path
    cross_validation: dict[Folding, Validation]  # within train
    seconds: dict[str, float]  # of each step of training
    epochs: list[Epoch]
    curves: Path | None
    already_finished: bool

    def describe(self) -> Iterator[str]:
        if self.already_finished:
            yield f"{self.run} had already finished, so its model was only scored again."
        yield from self._results()
        if self.cross_validation:
            lines = [
                [
                    f"{scores.folds} folds {FOLDINGS[folding]}",
                    *(value(scores, name) for name in METRICS),
                    interval(scores, "accuracy"),
                ]
                for folding, scores in self.cross_validation.items()
            ]
            yield from [*table([["within train", *METRICS.values(), "95% interval of accuracy"], *lines]), ""]
        yield f"Seconds of training: {', '.join(f'{step} {time:.1f}' for step, time in self.seconds.items())}."
        if self.curves:
            yield f"The learning curves are in {self.curves}."
        yield from [*_explain_missing_intervals(self), *self.notes]
        yield f"Next: train eval {command_line(self.run)}"


class Comparison(Contender, frozen=True, kw_only=True):
    """The scores of the first run. `difference` is the first minus `against`."""

    part: Part
    positive: str
    skipped: int
    against: Contender
    difference: LabelMetrics
    notes: list[str]

    def describe(self) -> Iterator[str]:
        yield f"A is {self.run} and B is {self.against.run}, on the {self.part} images they share: {extent(self)}."
        if self.skipped:
            yield f"Left out: {counted(self.skipped, 'image')} that {self.part} did not hold out from both."
        yield from difference_table(self, self.against, self.difference, METRICS)
        yield from [*_explain_missing_intervals(self.difference), *self.notes]
        yield "Next: `train wavelet-tables` compares many methods at once."


def extent(scores: LabelMetrics) -> str:
    return f"{counted(scores.images, 'image')} in {counted(scores.groups, 'group')}"


def _explain_missing_intervals(scores: LabelMetrics) -> Iterator[str]:
    if any(name not in scores.intervals and not isnan(getattr(scores, name)) for name in METRICS):
        yield INTERVAL_RULE
