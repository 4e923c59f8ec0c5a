"""The splitter's guarantees, on numbers alone."""

import itertools

import numpy as np
import pytest

from curate.splitting.balance import FREE, Problem, assign

RATIOS = [(0.7, 0.2, 0.1), (0.8, 0.2, 0.0), (1 / 3, 1 / 3, 1 / 3), (0.9, 0.05, 0.05)]


def problem(quantities, ratio=RATIOS[0], pinned=None):
    """Each group's images, then its boxes of each class."""
    table = np.array(quantities, float)
    is_class = np.arange(table.shape[1]) > 0
    pins = np.full(len(table), FREE) if pinned is None else pinned
    return Problem(np.repeat(table[:, None], 3, axis=1), np.where(is_class, 50, 3000), is_class, ratio, pins)


def random_groups(rng, count):
    images = np.ceil(rng.lognormal(1.5, 1.4, count))
    return np.column_stack([images, *(rng.poisson(images * rng.gamma(1, 1, count)) for _ in "ab")])


def shares(table, parts):
    return np.stack([np.asarray(table)[parts == part].sum(axis=0) for part in range(3)]) / np.sum(table, axis=0)


@pytest.mark.parametrize("seed", range(24))
def test_pins_hold_closed_parts_stay_empty_and_the_result_repeats(seed):
    rng = np.random.default_rng(seed)
    table, ratio = random_groups(rng, rng.integers(3, 60)), RATIOS[seed % 4]
    pinned = np.where(rng.random(len(table)) < rng.random(), rng.choice(np.flatnonzero(ratio), len(table)), FREE)
    parts = assign(problem(table, ratio, pinned), seed)
    assert (parts == pinned)[pinned != FREE].all()
    assert set(parts) <= set(np.flatnonzero(ratio))
    assert (parts == assign(problem(table, ratio, pinned), seed)).all()


def test_many_groups_meet_the_ratio_and_the_seed_matters():
    table = random_groups(np.random.default_rng(0), 400)
    parts = assign(problem(table), 0)
    assert (np.abs(shares(table, parts) - np.array(RATIOS[0])[:, None]) < (0.001, 0.005, 0.005)).all()
    assert (parts != assign(problem(table), 1)).mean() > 0.2


@pytest.mark.parametrize("stills", [12, 300, 6000])
def test_a_flight_of_70_percent_does_not_have_train_to_itself(stills):
    parts = assign(problem([[stills * 7 / 3] * 2, *[[1, 1]] * stills]), 0)
    assert parts[0] == 0
    assert (np.bincount(parts) >= np.multiply(RATIOS[0], stills + 1) / 2).all()


@pytest.mark.parametrize("seed", range(20))
def test_every_class_is_in_every_part_whenever_that_is_possible(seed):
    rng = np.random.default_rng(seed)
    rare = np.column_stack([rng.integers(1, 200, 7), rng.random((7, 3)) < 0.6])
    table = np.vstack([rare, np.column_stack([rng.integers(1, 9, 40), np.zeros((40, 3))])])

    def covered(groups, parts):
        return all(groups[np.equal(parts, part), 1:].any(axis=0).all() for part in range(3))

    possible = any(covered(rare, parts) for parts in itertools.product(range(3), repeat=len(rare)))
    assert covered(table, assign(problem(table), seed)) == possible


@pytest.mark.parametrize("seed", range(8))
def test_a_group_that_would_crowd_val_goes_to_train(seed):
    assert assign(problem([[80, 80], *[[1, 1]] * 920]), seed)[0] == 0
