"""The splitter itself: numbers in, a part for each group out. It touches no files."""

import itertools
from dataclasses import dataclass

import numpy as np

from curate.arrays import Floats, Integers, Mask

FREE = -1
EXHAUSTIVE_UP_TO = 9  # free groups
MOVES_PER_STEP = 3000
MOST_STEPS = 600
PATIENCE = 25
# Each outweighs everything after it, and all outweigh the balance.
EMPTY_PART, MISSING_CLASS, TOO_FEW_GROUPS = 1e9, 1e7, 1e5
# A held-out part whose score rests on one group says little, so a group past this share of one costs extra.
CROWDING_SHARE, CROWDING = 0.2, 10.0


@dataclass(frozen=True)
class Problem:
    # By group, part and quantity: what the group would bring to that part. The first quantity is images.
    amounts: Floats
    weights: Floats  # of each quantity's squared error in share
    needed_everywhere: Mask  # the quantities that no part should lack: the classes
    ratio: tuple[float, ...]
    pinned: Integers  # a part for each group, or FREE


def assign(problem: Problem, seed: int) -> Integers:
    """The part of each group.

    Guaranteed: pinned groups stay, no free group goes to a part whose share is 0, and the result depends on the
    problem and the seed alone. Sought, in this order: no empty part; every class in every part; at least half
    its share of the groups for each part; the shares. With few free groups the result is the best there is.
    """
    search, rng = _Search(problem), np.random.default_rng(seed)
    if len(search.free) <= EXHAUSTIVE_UP_TO:
        return search.exhaustive(rng)
    return search.improved(search.first_deal(rng), rng)


class _Search:
    def __init__(self, problem: Problem) -> None:
        self.problem, self.ratio = problem, np.array(problem.ratio)
        self.free, self.open_parts = np.flatnonzero(problem.pinned == FREE), np.flatnonzero(self.ratio)
        images = problem.amounts[:, :, 0]
        share_of_part = images / np.maximum(self.ratio * images[:, 0].sum(), 1)
        crowding = CROWDING * np.square(np.clip(share_of_part - CROWDING_SHARE, 0, 2)) * (0, 1, 1)
        # Two more quantities, which add up like the others: the crowding, and the number of groups.
        self.amounts = np.dstack([problem.amounts, crowding, np.ones_like(images)]).astype(float)
        # An error counts for more in a small part, so that a shortfall is shared in proportion.
        self.strictness = 0.2 / np.maximum(self.ratio, 0.01)
        self.least_groups = self.ratio * len(images) / 2

    def cost(self, totals: Floats) -> Floats:
        """Of each of many deals, given by deal, part and quantity."""
        amounts, crowding, groups = totals[..., :-2], totals[..., -2], totals[..., -1]
        shares = amounts / np.maximum(amounts[:, :1] + amounts[:, 1:2] + amounts[:, 2:], 1)
        is_open = self.ratio > 0
        by_part = (
            np.square(shares - self.ratio[:, None]) @ self.problem.weights * self.strictness
            + crowding
            + TOO_FEW_GROUPS * np.maximum(self.least_groups - groups, 0)
            + MISSING_CLASS * is_open * (amounts[..., self.problem.needed_everywhere] < 0.5).sum(axis=-1)
            + EMPTY_PART * is_open * (groups < 0.5)
        )
        return np.asarray(by_part.sum(axis=1))

    def totals(self, parts: Integers) -> Floats:
        return np.stack([self.amounts[parts == part, part].sum(axis=0) for part in range(3)])

    def exhaustive(self, rng: np.random.Generator) -> Integers:
        deals = rng.permutation(np.array(list(itertools.product(self.open_parts, repeat=len(self.free))), int))
        totals = np.tile(self.totals(self.problem.pinned), (len(deals), 1, 1))
        for column, group in enumerate(self.free):
            totals[np.arange(len(deals)), deals[:, column]] += self.amounts[group, deals[:, column]]
        parts = self.problem.pinned.copy()
        parts[self.free] = deals[self.cost(totals).round(6).argmin()]
        return parts

    def first_deal(self, rng: np.random.Generator) -> Integers:
        """Largest first, each to a part that has room for it, drawn in proportion to that room.

        A group crowds a part only if no other has room, since no later move could make up for so large a one.
        """
        parts, images, crowding = self.problem.pinned.copy(), self.amounts[:, :, 0], self.amounts[:, :, -2]
        room = self.ratio * images[:, 0].sum() - self.totals(parts)[:, 0]
        room[self.ratio == 0] = -np.inf
        shuffled = rng.permutation(self.free)
        for group, draw in zip(
            shuffled[np.argsort(-images[shuffled, 0], kind="stable")], rng.random(len(shuffled)), strict=True
        ):
            fits = room >= images[group]
            roomy = fits & (crowding[group] == 0)
            odds = np.where(roomy if roomy.any() else fits, room, 0).cumsum()
            parts[group] = np.searchsorted(odds, draw * odds[-1], side="right") if odds[-1] else room.argmax()
            room[parts[group]] -= images[group, parts[group]]
        return parts

    def improved(self, parts: Integers, rng: np.random.Generator) -> Integers:
        """Take the best of many moves of one or two groups, until none has helped for a while."""
        totals, idle = self.totals(parts), 0
        cost = self.cost(totals[None])[0]
        # A large deal may lack many groups in a part, and gains two a step at most.
        for step in itertools.count():
            if idle == PATIENCE or (step >= MOST_STEPS and (idle or cost < TOO_FEW_GROUPS)):
                break
            groups, targets = self._moves(parts, rng)
            trials = np.tile(totals, (MOVES_PER_STEP, 1, 1))
            for group, target in zip(groups, targets, strict=True):
                trials[np.arange(MOVES_PER_STEP), parts[group]] -= self.amounts[group, parts[group]]
                trials[np.arange(MOVES_PER_STEP), target] += self.amounts[group, target]
            costs = self.cost(trials)
            best = int(costs.argmin())
            if costs[best] < cost - 1e-7:
                parts[groups[:, best]], totals, cost, idle = targets[:, best], trials[best], costs[best], 0
            else:
                idle += 1
        return parts

    def _moves(self, parts: Integers, rng: np.random.Generator) -> tuple[Integers, Integers]:
        """Two groups and their new parts for each trial: a third single moves, a third swaps, a third any two."""
        first = rng.integers(len(self.free), size=MOVES_PER_STEP)
        second = (first + rng.integers(1, len(self.free), size=MOVES_PER_STEP)) % len(self.free)
        groups = self.free[np.stack([first, second])]
        targets = rng.choice(self.open_parts, size=groups.shape)
        targets[1, 0::3] = parts[groups[1, 0::3]]
        targets[:, 1::3] = parts[groups[::-1, 1::3]]
        return groups, targets
