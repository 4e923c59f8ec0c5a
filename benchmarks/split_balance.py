"""How closely the splitter meets 7:2:1 on simulated sets of the paper's size, beside StratifiedGroupKFold.

python -m benchmarks.split_balance
"""

import time
from collections import defaultdict

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from curate.boxes import Box
from curate.recipe import Recipe, Source
from curate.rows import PARTS, Row
from curate.splitting.by_groups import split_by_groups

IMAGES, GROUPS, VIDEOS, VIDEO_FRAMES, SETS = 7414, 486, 28, 4312, 10
RECIPE = Recipe(sources={"videos": Source(path=""), "stills": Source(path="")})
RATIO = np.array([0.7, 0.2, 0.1])


def sizes(rng: np.random.Generator, total: int, count: int, spread: float) -> list[int]:
    weights = rng.lognormal(0, spread, count)
    return list(1 + rng.multinomial(total - count, weights / weights.sum()))


def simulate(rng: np.random.Generator) -> list[Row]:
    """A few long videos and many small groups, each with its own amount of fire and smoke, or none."""
    groups = [("videos", size) for size in sizes(rng, VIDEO_FRAMES, VIDEOS, 0.6)]
    groups += [("stills", size) for size in sizes(rng, IMAGES - VIDEO_FRAMES, GROUPS - VIDEOS, 1.3)]
    rows = []
    for group, (source, size) in enumerate(groups):
        rates, side = rng.gamma(1.2, (1.5, 0.8)) * (rng.random() > 0.12), rng.choice([0.03, 0.2])
        for fires, smokes in rng.poisson(rates, (size, 2)):
            boxes = tuple(Box(label, (0, 0, side, side)) for label in ["fire"] * fires + ["smoke"] * smokes)
            facts = {"sha256": "", "width": 640, "height": 640}
            rows.append(Row(source=source, source_path=str(len(rows)), group=str(group), boxes=boxes, **facts))
    return rows


def ours(rows: list[Row]) -> np.ndarray:
    return np.array([PARTS.index(row.split) for row in split_by_groups(rows, {}, defaultdict(set), RECIPE)])


def ten_folds(rows: list[Row]) -> np.ndarray:
    strata, parts = [" ".join(sorted(row.classes)) for row in rows], np.empty(len(rows), int)
    folds = StratifiedGroupKFold(10, shuffle=True, random_state=0).split(rows, strata, [row.group for row in rows])
    for part, (_, members) in zip([0] * 7 + [1, 1, 2], folds, strict=True):
        parts[members] = part
    return parts


def errors(rows: list[Row], parts: np.ndarray) -> tuple[float, float]:
    """The worst part's error in percentage points: in its share of the images, and of either class's boxes."""
    table = np.array([[1, *(sum(box.label == name for box in row.boxes) for name in RECIPE.classes)] for row in rows])
    shares = np.stack([table[parts == part].sum(axis=0) for part in range(3)]) / table.sum(axis=0)
    error = 100 * np.abs(shares - RATIO[:, None])
    return error[:, 0].max(), error[:, 1:].max()


if __name__ == "__main__":
    sets = [simulate(np.random.default_rng(seed)) for seed in range(SETS)]
    for name, splitter in {"curate": ours, "StratifiedGroupKFold": ten_folds}.items():
        results = []
        for rows in sets:
            start, parts = time.perf_counter(), splitter(rows)
            results.append((time.perf_counter() - start, *errors(rows, parts)))
        for statistic in (np.median, np.max):
            seconds, images, boxes = statistic(results, axis=0)
            print(f"{name}, {statistic.__name__}: images {images:.3f}, boxes {boxes:.3f}, {seconds:.2f} s")
