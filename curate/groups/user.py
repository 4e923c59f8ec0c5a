"""Evidence from the user: scenes given by table or pattern, and verdicts."""

from collections.abc import Iterator

from curate.groups.graph import BEYOND_DISPUTE, BY_LOOKS, KINDS, Graph, Link, star
from curate.rows import Row, indices_by
from curate.verdicts import Verdicts

JUDGED_TOGETHER = "judged to belong together"


def scene_links(rows: list[Row]) -> Iterator[Link]:
    for scene, members in indices_by(rows, lambda row: row.scene if row.readable else None).items():
        yield from star(members, "user", f"both are given the scene {scene}")


def obey_verdicts(graph: Graph, rows: list[Row], verdicts: Verdicts) -> None:
    position = {row.content: index for index, row in enumerate(rows)}
    for (one, other), verdict in verdicts.relations.items():
        if one not in position or other not in position:
            continue
        first, second = position[one], position[other]
        if verdict == "cut":
            graph.bar(first, second, (kind for kind in KINDS if kind not in BEYOND_DISPUTE))
        elif verdict == "unrelated":
            graph.bar(first, second, BY_LOOKS)
        else:
            graph.add(Link(first, second, "user", JUDGED_TOGETHER))
