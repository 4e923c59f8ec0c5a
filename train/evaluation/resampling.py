"""Scores with 95% intervals, from resampling whole groups: the frames of one video are not independent."""

from collections.abc import Callable, Iterator, Sequence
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


class Term(NamedTuple):
    factor: float
    matches: Matches
    threshold: float


class Scores(Struct, frozen=True, kw_only=True):
    """The metrics on a set of images. Undefined is NaN, and `intervals` omits those that rest on too few groups."""

    images: int
    groups: int
    boxes: int
    backgrounds: int
    precision: float
    recall: float
    map50: float
    map50_95: float
    missed_rate: float
    false_alarm_rate: float
    background_alarms: float
    intervals: dict[str, tuple[float, float]]


def score(matches: Matches, threshold: float, groups: Sequence[str]) -> Scores:
    """`groups` names the group of each image."""
    return score_combination([Term(1, matches, threshold)], groups)


def score_combination(terms: Sequence[Term], groups: Sequence[str]) -> Scores:
    """A sum of detectors' scores on the same images, such as a difference or a mean. All share each resample."""

    def statistic(weights: Floats) -> dict[str, Floats]:
        factors = [term.factor for term in terms]
        measured = [measure(term.matches, term.threshold, weights) for term in terms]
        return {name: np.dot(factors, [values[name] for values in measured]) for name in measured[0]}

    return _estimate(statistic, terms[0].matches, groups)


def _estimate(statistic: Statistic, matches: Matches, groups: Sequence[str]) -> Scores:
    names, group = np.unique(groups, return_inverse=True)
    values = {name: float(value[0]) for name, value in statistic(np.ones((1, len(group)))).items()}
    groups_by_class = [len(set(group[counts > 0])) for counts in matches.true_counts.T if counts.any()]
    support = dict.fromkeys(values, min(groups_by_class, default=0))
    support["background_alarms"] = len(set(group[matches.background]))
    supported = [name for name, value in values.items() if support[name] >= MIN_GROUPS and not np.isnan(value)]
    batches = [statistic(weights) for weights in _resamples(group)] if supported else []
    return Scores(
        images=len(group),
        groups=len(names),
        boxes=int(matches.true_counts.sum()),
        backgrounds=int(matches.background.sum()),
        intervals={name: _central_95(np.concatenate([batch[name] for batch in batches])) for name in supported},
        **values,
    )


def _resamples(group: Integers) -> Iterator[Floats]:
    """How often each image is drawn, when as many groups are drawn as there are."""
    generator, count = np.random.default_rng(SEED), int(group.max()) + 1
    for _ in range(RESAMPLES // AT_ONCE):
        yield generator.multinomial(count, np.full(count, 1 / count), AT_ONCE)[:, group].astype(float)


def _central_95(values: Floats) -> tuple[float, float]:
    low, high = np.nanquantile(values, [0.025, 0.975])
    return float(low), float(high)
