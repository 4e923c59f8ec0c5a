"""What `train eval` returns, and how it reads."""

from collections.abc import Iterator, Mapping
from math import isnan
from pathlib import Path

from curate.phrases import counted, table
from curate.rows import Method, Part
from train.evaluation.resampling import MIN_GROUPS, Estimates, Scores

FORMAT_VERSION = 1
METRICS = {
    "precision": "P",
    "recall": "R",
    "map50": "mAP50",
    "map50_95": "mAP50-95",
    "missed_rate": "missed detection rate",
    "false_alarm_rate": "false alarm rate",
    "background_alarms": "backgrounds with an alarm",
}
BROKEN_DOWN = ("precision", "recall", "map50", "map50_95")
INTERVAL_RULE = f"An interval needs each class, or for their rate the backgrounds, in {MIN_GROUPS} groups or more."


class Contender(Scores, frozen=True, kw_only=True):
    run: Path
    threshold: float
    parameters: int
    leaking: int  # images whose scene the run trained on


class Evaluation(Contender, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    part: Part
    images_sha256: str
    split_method: Method | None
    skipped: int
    gflops: float
    fps: float
    imgsz: int
    device: str
    by: dict[str, dict[str, Scores]]
    notes: list[str]
    report: Path | None

    def facts(self) -> Iterator[str]:
        yield f"{self.run} on {self.part}: {extent(self)}."
        if self.skipped:
            yield f"Left out: {counted(self.skipped, 'image')} whose scene the run trained on."
        yield f"P, R and the rates are at IoU 0.5 and confidence {self.threshold:.3f}, where F1 on val is highest."
        yield (
            f"{self.parameters / 1e6:.3f} M parameters; at {self.imgsz} pixels, {self.gflops:.2f} GFLOPs "
            f"and {self.fps:.1f} FPS on {self.device}."
        )

    def describe(self) -> Iterator[str]:
        yield from self.facts()
        yield from score_table(self, METRICS, self.part)
        slices = [
            [f"{kind} {key}", scores.images, scores.boxes, *(value(scores, name) for name in BROKEN_DOWN)]
            for kind, by_key in self.by.items()
            for key, scores in by_key.items()
        ]
        yield from [*table([["", "images", "boxes", *map(METRICS.get, BROKEN_DOWN)], *slices]), ""]
        yield from _explain_missing_intervals(self)
        yield from self.notes
        if self.report:
            yield f"Next: open {self.report} for the curves and the worst mistakes."


class Comparison(Contender, frozen=True, kw_only=True):
    """The scores of the first run. `difference` is the first minus `against`."""

    part: Part
    skipped: int
    against: Contender
    difference: Scores
    notes: list[str]

    def describe(self) -> Iterator[str]:
        yield f"A is {self.run} and B is {self.against.run}, on the {self.part} images they share: {extent(self)}."
        if self.skipped:
            yield f"Left out: {counted(self.skipped, 'image')} that {self.part} did not hold out from both."
        yield f"The thresholds, from val, are {self.threshold:.3f} for A and {self.against.threshold:.3f} for B."
        yield from difference_table(self, self.against, self.difference, METRICS)
        yield from _explain_missing_intervals(self.difference)
        yield from self.notes
        yield "The intervals cover the choice of scenes, not of seeds. Next: `train ablate` trains several seeds."


def extent(scores: Scores) -> str:
    return (
        f"{counted(scores.images, 'image')} in {counted(scores.groups, 'group')}, "
        f"{counted(scores.boxes, 'box', 'boxes')}, {counted(scores.backgrounds, 'background')}"
    )


def value(scores: Estimates, metric: str, sign: str = "") -> str:
    number = getattr(scores, metric)
    return "-" if isnan(number) else f"{number:{sign}.3f}"


def interval(scores: Estimates, metric: str, sign: str = "") -> str:
    if metric in scores.intervals:
        return " to ".join(f"{bound:{sign}.3f}" for bound in scores.intervals[metric])
    return "-" if isnan(getattr(scores, metric)) else "too few groups"


def score_table(scores: Estimates, metrics: Mapping[str, str], heading: str) -> list[str]:
    lines = [[title, value(scores, name), interval(scores, name)] for name, title in metrics.items()]
    return ["", *table([["", heading, "95% interval"], *lines]), ""]


def difference_table(first: Estimates, second: Estimates, gap: Estimates, metrics: Mapping[str, str]) -> Iterator[str]:
    lines = [
        [title, value(first, name), value(second, name), value(gap, name, "+"), interval(gap, name, "+")]
        for name, title in metrics.items()
    ]
    yield from ["", *table([["", "A", "B", "A - B", "95% interval"], *lines]), ""]
    if gap.intervals:
        clear = [metrics[name] for name, (low, high) in gap.intervals.items() if low > 0 or high < 0]
        yield f"Differences whose interval excludes 0: {', '.join(clear) or 'none'}."


def markdown_table(header: list[str], rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = [header, ["-" * width for width in widths], *rows]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def _explain_missing_intervals(scores: Scores) -> Iterator[str]:
    if any(name not in scores.intervals and not isnan(getattr(scores, name)) for name in METRICS):
        yield INTERVAL_RULE
