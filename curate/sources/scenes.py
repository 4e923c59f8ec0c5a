"""The scene or fire event that the user gives an image, by a table or by a pattern of its name."""

import re
from pathlib import Path

from curate.errors import InputError
from curate.files import as_text
from curate.recipe import Source
from curate.sources.layout import folded
from curate.sources.pairing import ImageFinder
from curate.tables import read_table


def given_scenes(source: Source, project: Path, paths: list[str]) -> tuple[dict[str, str], list[str]]:
    """The scene of each path that has one, and the table's names that match no file."""
    scenes, unmatched = {}, []
    if source.scene_pattern:
        for path in paths:
            if found := re.search(source.scene_pattern, path):
                scenes[path] = found.groupdict().get("scene") or "/".join(found.groups("")) or found[0]
    if source.scene_table:
        table, finder = project / source.scene_table, ImageFinder(paths)
        listed: dict[str, str] = {}
        for line, row in read_table(as_text(table.read_bytes(), table), ("file", "scene"), table):
            matches = finder.named(row["file"])
            if not matches:
                unmatched.append(row["file"])
            for path in matches if row["scene"] else ():
                if _spelling(listed.setdefault(path, row["scene"])) != _spelling(row["scene"]):
                    raise InputError(
                        f"{table}, line {line}: {path} is in scene {listed[path]!r} already. "
                        "Give it one scene; if two files share the name, write their folders too."
                    )
        scenes |= listed
    return {path: _spelling(scene) for path, scene in scenes.items()}, unmatched


def _spelling(scene: str) -> str:
    """`Camp Fire` and `camp  fire` are one event; parting them would leak."""
    return folded(scene).rstrip(".") or scene
