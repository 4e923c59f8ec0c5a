"""`history.jsonl`: every part that an image was ever given, so that later splits never move it away from train."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec

from curate.errors import InputError
from curate.files import extended_log, read_log
from curate.groups.videos import video_of
from curate.inventory import Inventory
from curate.names import is_generic, original_name, roboflow_stem
from curate.recipe import Recipe, parse_ratio
from curate.rows import Method, Part, Row
from curate.traces import Trace, resembling

FORMAT_VERSION = 1


class Start(msgspec.Struct, frozen=True, kw_only=True, tag="start", tag_field="event"):
    """The first split by groups, or a fresh one. The lines before it bind nothing."""

    format_version: int = FORMAT_VERSION
    ratio: str
    seed: int


class Given(msgspec.Struct, frozen=True, kw_only=True, tag="given", tag_field="event"):
    format_version: int = FORMAT_VERSION
    part: Part
    method: Method  # only `groups` binds: the other methods are for comparison
    origin: str | None  # its video, or the name that it would have in another export
    image: Trace


def read_events(path: Path) -> list[Start | Given]:
    """Every line, also those before a fresh start."""
    return read_log(path, Start | Given, FORMAT_VERSION)  # type: ignore[arg-type]


@dataclass(frozen=True)
class History:
    path: Path
    start: Start | None
    given: list[Given]  # since the start

    @classmethod
    def read(cls, path: Path, fresh: bool) -> "History":
        events, start, given = read_events(path), None, list[Given]()
        for event in [] if fresh else events:
            if isinstance(event, Start):
                start, given = event, []
            else:
                given.append(event)
        return cls(path, start, given)

    def require_same_settings(self, recipe: Recipe) -> None:
        if self.start and (parse_ratio(self.start.ratio), self.start.seed) != (parse_ratio(recipe.ratio), recipe.seed):
            raise InputError(
                f"This project was split {self.start.ratio} with seed {self.start.seed}. Ratio {recipe.ratio} with "
                f"seed {recipe.seed} needs --fresh, which starts over: images that a model has trained on may then "
                f"land in test. To keep the split, give --ratio {self.start.ratio} --seed {self.start.seed}."
            )

    def earlier_parts(self, inventory: Inventory) -> dict[int, set[Part]]:
        """The parts that each row had: itself, or as a file that has gone and that it may replace."""
        binding = [event for event in self.given if event.method == "groups"]
        by_content, by_origin = defaultdict(set), defaultdict(set)
        for event in binding:
            by_content[event.image.content].add(event.part)
        gone = [event for event in binding if event.image.content not in inventory.scans]
        for event in gone:
            by_origin[event.origin].add(event.part)
        by_origin.pop(None, None)
        parts = {index: set(by_content.get(row.content, ())) for index, row in enumerate(inventory.rows)}
        for index, row in enumerate(inventory.rows if by_origin else ()):
            parts[index] |= by_origin.get(_origin(row), set())
        for trace, index in resembling(list({event.image: None for event in gone}), inventory):
            if inventory.rows[index].content not in by_content:
                parts[index] |= by_content[trace.content]
        return parts

    def extended(self, rows: list[Row], inventory: Inventory, recipe: Recipe, method: Method) -> dict[str, bytes]:
        """The file to commit, if this split adds anything to it."""
        events = list(self._new_events(rows, inventory, recipe, method))
        return {self.path.name: extended_log(self.path, events)} if events else {}

    def _new_events(
        self, rows: list[Row], inventory: Inventory, recipe: Recipe, method: Method
    ) -> Iterator[Start | Given]:
        if method == "groups" and not self.start:
            yield Start(ratio=recipe.ratio, seed=recipe.seed)
        known = {(event.image.content, event.part, event.method) for event in self.given}
        for row in rows:
            if row.split and (row.content, row.split, method) not in known:
                yield Given(part=row.split, method=method, origin=_origin(row), image=Trace.of(row, inventory))


def _origin(row: Row) -> str | None:
    """A newer export may distort a picture past recognition, and a wrong match merely fixes an image's part."""
    name = original_name(row.source_path)
    return video_of(row) or (name if roboflow_stem(row.source_path) or not is_generic(name) else None)
