"""Groups whose colours are unlike all others', and which may be off topic.

Groups are compared, not images, or the frames of an indoor video would vouch for each other.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from curate.arrays import Floats
from curate.phrases import counted
from curate.review.cases import MOST_PICTURES, Case, Picture
from curate.review.queues.base import Queue
from curate.sampling import evenly
from curate.workspace import Workspace

MIN_GROUPS = 20  # with fewer there is no "rest" to be unlike
NEIGHBOURS, MOST_COMPARED, IMAGES_PER_GROUP = 5, 2000, 8
FENCE = 1.5  # Tukey's, in interquartile ranges
MOST_CASES = 50


class Unusual(Queue):
    name, title = "unusual", "Unlike the rest"
    question = "Do these belong in the dataset? Few other scenes have their colours."
    needs_groups = True

    def cases(self, workspace: Workspace) -> Iterator[Case]:
        found = workspace.pipeline.duplicates
        groups = defaultdict(list)
        for index in found.distinct:
            # As before any verdict, or each exclusion would make another group the strangest.
            if self.inventory.rows[index].status == "kept":
                groups[workspace.graph.of[index]].append(index)
        if len(groups) < MIN_GROUPS:
            return
        members, seen = list(groups.values()), found.verdicts.seen_in(self.name)
        likeness = _likeness_to_others(np.array([self._colours(group) for group in members]))
        lower, usual, upper = np.quantile(likeness, [0.25, 0.5, 0.75])
        for position in np.argsort(likeness, kind="stable")[:MOST_CASES]:
            kept = [index for index in sorted(members[position]) if found.rows[index].status == "kept"]
            is_seen = any(found.rows[index].content in seen for index in members[position])
            if likeness[position] < lower - FENCE * (upper - lower) and kept and not is_seen:
                pictures = [Picture(index, found.rows[index]) for index in evenly(kept, MOST_PICTURES)]
                size = f"{len(pictures)} of " * (len(pictures) < len(kept)) + counted(len(kept), "image")
                yield Case.of(self.name, f"{size}, likeness {likeness[position]:.2f} (usually {usual:.2f})", pictures)

    def _colours(self, group: list[int]) -> Floats:
        total = np.sum([self.inventory.scan(index).palette for index in evenly(group, IMAGES_PER_GROUP)], 0)
        return np.asarray(total / np.linalg.norm(total))


def _likeness_to_others(colours: Floats) -> Floats:
    """For each group, its mean similarity to the few that are most like it."""
    compared = np.array(evenly(range(len(colours)), MOST_COMPARED))
    others = colours[compared].T
    likeness = []
    for positions in np.array_split(np.arange(len(colours)), len(colours) // MOST_COMPARED + 1):
        similarity = np.where(positions[:, None] == compared, 0, colours[positions] @ others)
        likeness.append(np.partition(similarity, -NEIGHBOURS)[:, -NEIGHBOURS:].mean(axis=1))
    return np.concatenate(likeness)
