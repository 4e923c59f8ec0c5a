"""The weakest links that hold a large group together."""

from collections import Counter
from collections.abc import Iterator

from curate.decisions import Decision
from curate.groups.explain import Bridge, weak_bridges
from curate.groups.graph import BY_LOOKS, KINDS, MEANINGS, Graph
from curate.review.cases import KEEP, Answer, Case, Picture
from curate.review.queues.base import Queue
from curate.workspace import Workspace

CUT = "cut"
MIN_IMAGES, MIN_SHARE = 20, 0.02  # a smaller group does not get in the way of a split
LINKS_PER_GROUP = 3


class Links(Queue):
    name, title = "links", "Weak links"
    question = "Are these two of one scene? Cut only if not: the two sides may then go to different parts."
    needs_groups = compares = True

    @property
    def words(self) -> tuple[str, ...]:
        return KEEP, CUT

    def cases(self, workspace: Workspace) -> Iterator[Case]:
        graph, found = workspace.graph, workspace.pipeline.duplicates
        confirmed = found.verdicts.seen_in(self.name)
        seen = {index for index in found.distinct if found.rows[index].content in confirmed}
        sizes = Counter(int(graph.of[index]) for index, row in enumerate(found.rows) if row.status == "kept")
        least = max(MIN_IMAGES, MIN_SHARE * sizes.total())
        for group in (group for group, size in sizes.most_common() if size >= least):
            for link, side in _weakest(graph, group, seen):
                title = f"This link holds {side:,} of a group's {len(graph.members(group)):,} images"
                note = f"{MEANINGS[link.kind]}: {link.reason}"
                ends = Picture(link.first, found.rows[link.first]), Picture(link.second, found.rows[link.second], note)
                yield Case.of(self.name, title, ends)

    def _decisions(self, answer: Answer) -> Iterator[Decision]:
        yield self._decision("cut" if CUT in answer.words else "keep", answer.case.pictures)


def _weakest(graph: Graph, node: int, seen: set[int]) -> Iterator[Bridge]:
    """Links that were confirmed count towards the group's few, so that its questions come to an end."""
    members = graph.members(node)
    asked = seen.intersection(members)
    bridges = [bridge for bridge in weak_bridges(graph, node, len(members)) if bridge.link.kind in BY_LOOKS]
    for bridge in sorted(bridges, key=lambda bridge: -KINDS.index(bridge.link.kind)):
        ends = {bridge.link.first, bridge.link.second}
        if len(asked) < 2 * LINKS_PER_GROUP and not ends & asked:
            asked |= ends
            yield bridge
