"""What `train ablate` returns, and its Markdown and CSV forms."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean, median

import numpy as np
from msgspec import Struct
from scipy.special import stdtrit

from curate.rows import Part
from curate.tables import write_table
from train.evaluation.resampling import Scores
from train.evaluation.summaries import METRICS, Evaluation, markdown_table

FORMAT_VERSION = 1
SCORES = ("precision", "recall", "map50", "map50_95")
COMPARED = ("map50", "map50_95")

Interval = tuple[float, float]


class Estimate(Struct, frozen=True):
    """A mean over seeds with two 95% intervals. Each is None if there are too few seeds, or groups."""

    mean: float
    by_seed: list[float]
    over_seeds: Interval | None  # Student's t, with the scenes held fixed
    over_scenes: Interval | None  # the mean bounds of the seeds' own intervals

    @classmethod
    def of(cls, metric: str, by_seed: Sequence[Scores]) -> "Estimate":
        values = [getattr(scores, metric) for scores in by_seed]
        mean, count = fmean(values), len(values)
        over_seeds = over_scenes = None
        if count > 1:
            margin = float(stdtrit(count - 1, 0.975) * np.std(values, ddof=1) / count**0.5)
            over_seeds = mean - margin, mean + margin
        if all(metric in scores.intervals for scores in by_seed):
            lows, highs = zip(*(scores.intervals[metric] for scores in by_seed), strict=True)
            over_scenes = fmean(lows), fmean(highs)
        return cls(mean, values, over_seeds, over_scenes)

    @property
    def verdict(self) -> str:
        """For a difference: it counts only if both intervals exclude 0."""
        if not (self.over_seeds and self.over_scenes):
            return "unknown"
        bounds = (*self.over_seeds, *self.over_scenes)
        return "better" if min(bounds) > 0 else "worse" if max(bounds) < 0 else "unclear"


class Row(Struct, frozen=True, kw_only=True):
    variant: str
    runs: list[str]
    scores: dict[str, Estimate]
    differences: dict[str, Estimate]  # from the first variant, seed by seed
    parameters: int
    gflops: float
    fps: float
    conditions: list[str]


def summarise(variant: str, evaluations: Sequence[Evaluation], differences: Sequence[Scores]) -> Row:
    first = evaluations[0]
    return Row(
        variant=variant,
        runs=[evaluation.run.name for evaluation in evaluations],
        scores={metric: Estimate.of(metric, evaluations) for metric in SCORES},
        differences={metric: Estimate.of(metric, differences) for metric in COMPARED if differences},
        parameters=first.parameters,
        gflops=first.gflops,
        fps=median(evaluation.fps for evaluation in evaluations),
        conditions=[
            f"{first.images:,} images in {first.groups:,} groups. GFLOPs and FPS are at {first.imgsz} pixels, "
            f"on {first.device}.",
            *first.notes,
        ],
    )


class Ablation(Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    part: Part
    seeds: list[int]
    rows: list[Row]
    markdown: Path
    csv: Path

    def describe(self) -> Iterator[str]:
        yield self.as_markdown()
        yield f"Next: open {self.markdown} or {self.csv}, or see a run's mistakes with `train eval RUN`."

    def as_markdown(self) -> str:
        scores = [
            [
                row.variant,
                *(_with_spread(row.scores[metric]) for metric in SCORES),
                *(f"{row.gflops:.2f}", f"{row.parameters / 1e6:.3f}", f"{row.fps:.1f}"),
            ]
            for row in self.rows
        ]
        differences = [
            [
                row.variant,
                METRICS[metric],
                f"{gap.mean:+.3f}",
                *map(_span, (gap.over_seeds, gap.over_scenes)),
                gap.verdict,
            ]
            for row in self.rows
            for metric, gap in row.differences.items()
        ]
        blocks = [
            f"On {self.part}: the mean and standard deviation over seeds {', '.join(map(str, self.seeds))}.",
            markdown_table(
                ["Variant", *(METRICS[metric] for metric in SCORES), "GFLOPs", "Parameters (M)", "FPS"], scores
            ),
            "\n".join(dict.fromkeys(line for row in self.rows for line in row.conditions)),
        ]
        if differences:
            blocks += [
                f"Differences from {self.rows[0].variant}. One counts only if both of its 95% intervals exclude 0.",
                markdown_table(
                    ["Variant", "Metric", "Difference", "Over seeds", "Over scenes", "Verdict"], differences
                ),
            ]
        return "\n\n".join(blocks) + "\n"

    def as_csv(self) -> bytes:
        """One line for each variant and quantity."""
        bounds = ("seeds_low", "seeds_high", "scenes_low", "scenes_high")
        header = ["format_version", "variant", "quantity", "value", *bounds, *(f"seed_{seed}" for seed in self.seeds)]
        lines: list[list[object]] = []
        for row in self.rows:
            estimates = row.scores | {f"{metric}_difference": gap for metric, gap in row.differences.items()}
            for quantity, estimate in estimates.items():
                intervals = (*(estimate.over_seeds or ("", "")), *(estimate.over_scenes or ("", "")))
                lines.append([FORMAT_VERSION, row.variant, quantity, estimate.mean, *intervals, *estimate.by_seed])
            lines += [
                [FORMAT_VERSION, row.variant, cost, getattr(row, cost)] for cost in ("gflops", "parameters", "fps")
            ]
        return write_table([header, *(line + [""] * (len(header) - len(line)) for line in lines)])


def _with_spread(estimate: Estimate) -> str:
    spread = f" ± {np.std(estimate.by_seed, ddof=1):.3f}" if len(estimate.by_seed) > 1 else ""
    return f"{estimate.mean:.3f}{spread}"


def _span(interval: Interval | None) -> str:
    return f"{interval[0]:+.3f} to {interval[1]:+.3f}" if interval else "too few"
