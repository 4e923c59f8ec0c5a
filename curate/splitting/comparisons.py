"""Two splits that ignore groups, to measure what leakage is worth."""

import numpy as np
from msgspec.structs import replace

from curate.errors import InputError
from curate.phrases import counted, some_of
from curate.recipe import Recipe, parse_ratio
from curate.rows import PARTS, Row


def split_as_published(rows: list[Row], recipe: Recipe) -> list[Row]:
    parts = [recipe.sources[row.source].only or row.published_split for row in rows]
    partless = [row.name for row, part in zip(rows, parts, strict=True) if row.status == "kept" and not part]
    if partless:
        raise InputError(
            f"{counted(len(partless), 'image')} came in no train, val or test part: {some_of(partless)}. "
            "Give such a source `only: train` or `only: test` in sources.yaml, or split by groups."
        )
    return [replace(row, split=part) if row.status == "kept" else row for row, part in zip(rows, parts, strict=True)]


def split_at_random(rows: list[Row], recipe: Recipe) -> list[Row]:
    kept = [index for index, row in enumerate(rows) if row.status == "kept"]
    parts = {index: only for index in kept if (only := recipe.sources[rows[index].source].only)}
    free = np.random.default_rng(recipe.seed).permutation([index for index in kept if index not in parts])
    bounds = np.rint(np.cumsum(parse_ratio(recipe.ratio))[:2] * len(free)).astype(int)
    dealt = {int(index): part for part, share in zip(PARTS, np.split(free, bounds), strict=True) for index in share}
    return [replace(row, split=parts.get(index) or dealt.get(index)) for index, row in enumerate(rows)]
