"""Scores with 95% intervals, from resampling whole groups: the frames of one video are not independent."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from curate.arrays import Floats, Integers
from train.evaluation.matching import Matches
from train.evaluation.metrics import measure

RESAMPLES, AT_ONCE = 1000, 100
MIN_GROUPS = 10  # With fewer, a percentile interval is far too narrow.
SEED = 0

Statistic = Callable[[Floats], dict[str, Floats]]
Intervals = dict[str, tuple[float, float]]


class Term(NamedTuple):
    factor: float
    matches: Matches
    threshold: float


class Estimates(Struct, frozen=True, kw_only=True):
    """Metrics on a set of images. Undefined is NaN, and `intervals` omits those that rest on too few groups."""

    images: int
    groups: int
    intervals: Intervals


class Scores(Estimates, frozen=True, kw_only=True):
    """A detector's."""

    boxes: int
    backgrounds: int
    precision: float
    recall: float
    map50: float
    map50_95: float
    missed_rate: float
    false_alarm_rate: float
    background_alarms: float


def score(matches: Matches, threshold: float, groups: Sequence[str]) -> Scores:
    """`groups` names the group of each image."""
    return score_combination([Term(1, matches, threshold)], groups)


def score_combination(terms: Sequence[Term], groups: Sequence[str]) -> Scores:
    """A sum of detectors' scores on the same images, such as a difference or a mean. All share each resample."""

    def statistic(weights: Floats) -> dict[str, Floats]:
        factors = [term.factor for term in terms]
        measured = [measure(term.matches, term.threshold, weights) for term in terms]
        return {name: np.dot(factors, [values[name] for values in measured]) for name in measured[0]}

    matches, names = terms[0].matches, np.asarray(groups)
    fewest = min((len(set(names[counts > 0])) for counts in matches.true_counts.T if counts.any()), default=0)
    support = defaultdict(lambda: fewest, background_alarms=len(set(names[matches.background])))
    values, intervals = estimate(statistic, groups, support)
    return Scores(
        images=len(groups),
        groups=len(set(groups)),
        boxes=int(matches.true_counts.sum()),
        backgrounds=int(matches.background.sum()),
        intervals=intervals,
        **values,
    )


def estimate(
    statistic: Statistic, groups: Sequence[str], support: Mapping[str, int]
) -> tuple[dict[str, float], Intervals]:
    """The value of each metric, and an interval for those whose `support` is enough groups.

    `statistic` takes rows of weights, one weight an image, and gives each metric's value for each row.
    """
    group = np.unique(groups, return_inverse=True)[1]
    values = {name: float(value[0]) for name, value in statistic(np.ones((1, len(group)))).items()}
    supported = [name for name, value in values.items() if support[name] >= MIN_GROUPS and not np.isnan(value)]
    batches = [statistic(weights) for weights in _resamples(group)] if supported else []
    return values, {name: _central_95(np.concatenate([batch[name] for batch in batches])) for name in supported}


def _resamples(group: Integers) -> Iterator[Floats]:
    """How often each image is drawn, when as many groups are drawn as there are."""
    generator, count = np.random.default_rng(SEED), int(group.max()) + 1
    for _ in range(RESAMPLES // AT_ONCE):
        yield generator.multinomial(count, np.full(count, 1 / count), AT_ONCE)[:, group].astype(float)


def _central_95(values: Floats) -> tuple[float, float]:
    low, high = np.nanquantile(values, [0.025, 0.975])
    return float(low), float(high)
