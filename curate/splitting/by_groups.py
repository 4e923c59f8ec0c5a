"""The honest split: what each group may do and would bring, and the rows that follow from the deal."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from curate.arrays import Floats
from curate.errors import InputError
from curate.inventory import Inventory
from curate.names import natural_key, original_name, roboflow_stem
from curate.phrases import counted
from curate.recipe import Recipe, parse_ratio
from curate.rows import PARTS, Part, Row, indices_by
from curate.sampling import evenly
from curate.splitting.balance import FREE, Problem, assign

IMAGES, BOXES, SMALL_BOXES, BACKGROUNDS, SOURCES = 3000.0, 100.0, 10.0, 3.0, 1.0


@dataclass(frozen=True)
class Group:
    pinned: Part | None
    kept: list[int]
    allowed: list[int]  # those of the kept whose source may go where the group must
    for_train: list[int]
    held_out: list[int]  # what val or test would get: one copy of each upload

    def members(self, part: Part) -> list[int]:
        return self.for_train if part == "train" else self.held_out


def split_by_groups(
    rows: list[Row], spare: dict[int, int], earlier: Mapping[int, set[Part]], recipe: Recipe
) -> list[Row]:
    ratio = parse_ratio(recipe.ratio)
    by_name = indices_by(rows, lambda row: row.group)
    groups = [_group(by_name[name], rows, spare, earlier, recipe) for name in sorted(by_name)]
    dealt = [group for group in groups if group.allowed]
    if len(dealt) < np.count_nonzero(ratio):
        raise TooFewGroupsError(
            f"The kept images form {counted(len(dealt), 'group')}, too few to split {recipe.ratio} without a leak. "
            "Add other scenes, or part unrelated images with `curate cut A B`."
        )
    parts = iter(assign(_problem(dealt, rows, recipe), recipe.seed).tolist())
    result = list(rows)
    for group in groups:
        part = PARTS[next(parts)] if group.allowed else group.pinned or "train"
        allowed, chosen = set(group.allowed), set(group.members(part))
        for index in group.kept:
            if index in chosen:
                result[index] = replace(rows[index], split=part)
            elif index not in allowed:
                only = recipe.sources[rows[index].source].only
                result[index] = rows[index].dropped(
                    "wrong-side", f"its source is {only}-only, and its scene is in {part}"
                )
            elif index in spare and part != "train":
                result[index] = rows[index].dropped("extra-copy", f"{part} has another copy of its upload")
            else:
                result[index] = rows[index].dropped("thinned", f"its group is limited to {recipe.max_per_group} images")
    return result


class TooFewGroupsError(InputError):
    pass


def _group(
    members: list[int], rows: list[Row], spare: dict[int, int], earlier: Mapping[int, set[Part]], recipe: Recipe
) -> Group:
    wanted = [index for index in members if rows[index].status in ("kept", "duplicate")]
    sides = {index: recipe.sources[rows[index].source].only for index in wanted}
    kept = [index for index in members if rows[index].status == "kept"]
    history = [part for part in PARTS if any(part in earlier[index] for index in members)]
    pinned: Part | None
    # What a model may have learnt from outranks everything; then the test set, which is the scarcer.
    if "test" in sides.values() and history in ([], ["test"]):
        pinned = "test"
    else:
        pinned = "train" if "train" in sides.values() else history[0] if history else None
    allowed = [index for index in kept if sides[index] in (None, pinned)]
    present = set(allowed)
    held_out = [index for index in allowed if spare.get(index) not in present]
    return Group(pinned, kept, allowed, _thinned(allowed, rows, recipe), _thinned(held_out, rows, recipe))


def spare_copies(rows: list[Row], inventory: Inventory, earlier: Mapping[int, set[Part]]) -> dict[int, int]:
    """Each augmented copy that val and test leave out, with the copy that they take: the least distorted."""

    def preference(index: int) -> tuple[bool, int, str]:
        black_corners = int(np.count_nonzero(inventory.scan(index).grey < 4))  # which rotation and shear leave
        return not earlier[index] - {"train"}, black_corners, rows[index].content

    def upload(row: Row) -> tuple[str, str, str | None] | None:
        """Namesakes in different groups are unrelated uploads."""
        stem = roboflow_stem(row.source_path)
        return (row.source, stem, row.group) if stem and row.status == "kept" else None

    spare: dict[int, int] = {}
    for members in indices_by(rows, upload).values():
        ranked = sorted(members, key=preference)
        spare |= dict.fromkeys(ranked[1:], ranked[0])
    return spare


def _thinned(members: list[int], rows: list[Row], recipe: Recipe) -> list[int]:
    if not 0 < recipe.max_per_group < len(members):
        return members

    def moment(index: int) -> tuple[str, list[str | int], int]:
        return rows[index].source, natural_key(original_name(rows[index].source_path)), rows[index].frame or 0

    return evenly(sorted(members, key=moment), recipe.max_per_group)


def _problem(groups: list[Group], rows: list[Row], recipe: Recipe) -> Problem:
    classes, sources = recipe.classes, list(recipe.sources)

    def quantities(row: Row) -> list[int]:
        labels = row.instances
        small = sum(box.is_small(row.width, row.height) for box in row.boxes)
        return [1, *map(labels.count, classes), small, not labels, *(row.source == name for name in sources)]

    table: Floats = np.array([quantities(row) for row in rows], float)
    weights = [IMAGES, *[BOXES / len(classes)] * len(classes), SMALL_BOXES, BACKGROUNDS]
    weights += [SOURCES / len(sources)] * len(sources)
    amounts = np.array([[table[group.members(part)].sum(axis=0) for part in PARTS] for group in groups])
    is_class = np.isin(np.arange(len(weights)), range(1, len(classes) + 1))
    return Problem(
        amounts=amounts,
        weights=np.array(weights),
        needed_everywhere=is_class & amounts[:, 0].any(axis=0),
        ratio=parse_ratio(recipe.ratio),
        pinned=np.array([PARTS.index(group.pinned) if group.pinned else FREE for group in groups]),
    )
