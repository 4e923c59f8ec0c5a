"""Small pieces of the sentences in summaries and errors."""

import shlex
import subprocess
import sys
from collections.abc import Mapping, Sequence


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def some_of(names: Sequence[str], most: int = 3) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def tally(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items()) or "none"


def command_line(*words: object) -> str:
    """As it is typed on this system. Windows does not take single quotes."""
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    return join([str(word) for word in words])


def table(rows: Sequence[Sequence[object]]) -> list[str]:
    """Aligned lines, the first column to the left and the others to the right."""
    cells = [[f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in row] for row in rows]
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    return ["  " + "  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) for row in cells]
