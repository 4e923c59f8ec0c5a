"""CSV as spreadsheets save it, and CSV that is safe to open in one."""

import csv
import io
from collections.abc import Iterable, Sequence

from curate.errors import InputError
from curate.files import StrPath

DELIMITERS = ",;\t|"
MOST_TITLE_LINES = 20
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def find_header(text: str, columns: Iterable[str]) -> tuple[int, str] | None:
    """The line that names all the columns, perhaps below a title, and the delimiter that it uses."""
    for index, line in enumerate(text[:65_536].splitlines()[:MOST_TITLE_LINES]):
        for delimiter in DELIMITERS:
            if set(columns) <= set(map(_column, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)))):
                return index, delimiter
    return None


def read_table(text: str, columns: Sequence[str], name: StrPath) -> list[tuple[int, dict[str, str]]]:
    """Each row with its line number, as trimmed cells under lower-case column names."""
    if not (found := find_header(text, columns)):
        raise InputError(f"{name} has no header line with the columns {', '.join(columns)}.")
    titles, delimiter = found
    lines = io.StringIO(text, newline=None).readlines()[titles:]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows = []
    try:
        header = [_column(cell) for cell in next(reader)]
        if twice := [column for column in columns if header.count(column) > 1]:
            raise csv.Error(f"there are two columns named {twice[0]}")
        for line in reader:
            cells = [cell.strip() for cell in line]
            if any(cells[len(header) :]):
                raise csv.Error(f"there are {len(cells)} cells under {len(header)} columns")
            if any(cells) and list(map(_column, cells)) != header:
                cells += [""] * len(header)
                rows.append((titles + reader.line_num, dict(zip(header, cells, strict=False))))
    except csv.Error as error:
        raise InputError(f"{name}, line {titles + reader.line_num}: {error}.") from error
    return rows


def write_table(rows: Iterable[Sequence[object]]) -> bytes:
    """With a byte order mark, without which Excel misreads UTF-8, and with no cell that it would run."""
    text = io.StringIO()
    csv.writer(text).writerows(
        [f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell for cell in row]
        for row in rows
    )
    return text.getvalue().encode("utf-8-sig")


def _column(cell: str) -> str:
    return cell.strip().casefold()
