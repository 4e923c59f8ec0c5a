"""Which held-out images a run may be scored on, whatever kind of model it holds."""

from collections.abc import Iterator, Sequence

from curate.errors import InputError
from curate.manifest import Manifest
from curate.phrases import counted, some_of
from curate.rows import HELD_OUT_PARTS, Part, Row
from train.evaluation.exposure import find_exposure
from train.runs import RunFolder


class Admission:
    """With `skip_seen`, known scenes are left out even where the split means them to leak."""

    def __init__(self, run: RunFolder, dataset: Manifest, skip_seen: bool = False) -> None:
        self.run, self.dataset, self.skip_seen = run, dataset, skip_seen
        self.exposure = find_exposure(run, dataset)
        self.excludes = self.exposure.knows_scene if skip_seen else self.exposure.forbids

    def allowed(self, part: Part) -> list[Row]:
        return [row for row in self.dataset.part(part) if not self.excludes(row)]

    def admit(self, part: Part) -> list[Row]:
        """The allowed images. Refuses if there are none, or if some are left out without `skip_seen`."""
        rows, seen = self.allowed(part), [row for row in self.dataset.part(part) if self.excludes(row)]
        if rows and (self.skip_seen or not seen):
            return rows
        same = [row for row in seen if row.content in self.exposure.images]
        related = [row for row in seen if row.content not in self.exposure.images]
        findings = [
            f"{what} {counted(len(found), 'image')} now in {part} ({some_of([row.name for row in found], 2)})"
            for what, found in (("on", same), ("on the scenes of", related))
            if found
        ]
        raise InputError(
            f"{self.run.folder} trained {', and '.join(findings)}, so a score would flatter it. "
            "Train again on the present split, or restore the split that it had"
            + (", or score only the other images with --skip-seen." if rows else ".")
        )

    def count_leaking(self, rows: Sequence[Row]) -> int:
        return sum(map(self.exposure.knows_scene, rows))

    def caveats(self, rows: Sequence[Row], part: Part) -> Iterator[str]:
        """What a reader of this run's scores on `rows` has to know."""
        if leaking := self.count_leaking(rows):
            yield (
                f"The {self.dataset.header.method} split leaks: {leaking:,} of {counted(len(rows), 'image')} show a "
                f"scene that {self.run.folder} trained on. These scores do not hold for new scenes."
            )

    def slices(self, rows: Sequence[Row]) -> dict[str, dict[str, list[bool]]]:
        """The ways in which scores are broken down, each slice as a mask over `rows`."""
        sources = self.dataset.header.sources
        keys = {
            "source": [row.source for row in rows],
            "origin": ["synthetic" if sources[row.source].synthetic else "real" for row in rows],
        }
        if self.count_leaking(rows):
            keys["scene"] = ["trained on" if self.exposure.knows_scene(row) else "new" for row in rows]
        return {
            kind: {name: [key == name for key in values] for name in sorted(set(values))}
            for kind, values in keys.items()
        }


def require_held_out(dataset: Manifest, part: Part) -> None:
    if part not in HELD_OUT_PARTS:
        raise InputError(f"{part!r} is not a held-out part. Score on val or test.")
    if not dataset.part(part):
        raise InputError(
            f"The {part} part of {dataset.project} is empty. Run `curate split --fresh` with another --ratio."
        )


def held_out_part(dataset: Manifest, part: Part | None = None) -> Part:
    """By default val, or else test: published class folders seldom have a val part."""
    part = part or ("val" if dataset.part("val") else "test")
    require_held_out(dataset, part)
    return part


def shared_rows(first: Admission, second: Admission, part: Part) -> list[Row]:
    """The images that are in `part` now and were when each run trained, less any that either may not be scored on."""
    rows = [
        row
        for row in first.dataset.part(part)
        if all((row.content, part) in each.exposure.held_out and not each.excludes(row) for each in (first, second))
    ]
    if not rows:
        raise InputError(
            f"No image now in {part} was in {part} for both {first.run.folder} and {second.run.folder}, in a scene "
            "that neither trained on. Train both on the present split."
        )
    return rows
