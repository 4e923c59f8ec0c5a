"""What every format's parser takes and gives."""

import json
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol, TypeVar
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from curate.boxes import Corners
from curate.errors import InputError
from curate.files import as_text
from curate.rows import Part
from curate.sources.class_lists import ClassList

Record = TypeVar("Record")
# What reading a value out of a malformed document raises.
MALFORMED = (ValueError, KeyError, TypeError, IndexError, AttributeError, OverflowError)


class Shape(NamedTuple):
    label: str
    xyxy: Corners
    where: str  # in its file, for messages: "line 3"


class Annotation(NamedTuple):
    """What one file says about one image."""

    shapes: Sequence[Shape] = ()
    image: str | None = None  # as the file spells it
    size: tuple[float, float] | None = None  # as the file records it
    normalised: bool = False  # the shapes are in fractions of the image, not in pixels
    part: Part | None = None
    problem: str | None = None  # why the shapes cannot be trusted


@dataclass
class AnnotationFile:
    """A file that may hold labels, parsed at most once however many formats look at it."""

    name: str
    data: bytes
    has_image: bool  # one that shares its stem
    class_list: Callable[[], ClassList]

    @cached_property
    def text(self) -> str:
        return as_text(self.data, self.name)

    @cached_property
    def json(self) -> Any:
        try:
            return json.loads(self.data)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{self.name} is not valid JSON: {error}") from error

    @cached_property
    def xml(self) -> Element:
        try:
            return ElementTree.fromstring(self.data.lstrip())
        except DefusedXmlException as error:
            raise InputError(f"{self.name} declares XML entities, which are never expanded") from error
        except (ParseError, ValueError, LookupError) as error:
            raise InputError(f"{self.name} is not valid XML: {error}") from error

    @property
    def lines(self) -> list[tuple[str, str]]:
        """Each line that says something, after its place."""
        numbered = enumerate(map(str.strip, self.text.splitlines()), 1)
        return [(f"line {number}", line) for number, line in numbered if line and not line.startswith("#")]


class Format(Protocol):
    """A module in `formats/`."""

    NAME: str
    SUFFIX: str
    ONE_IMAGE_A_FILE: bool  # and so paired by stem, since the name inside is often stale

    def recognises(self, file: AnnotationFile) -> bool: ...

    def parse(self, file: AnnotationFile) -> Iterable[Annotation]: ...


def annotation_from(
    records: Iterable[tuple[str, Record]], read: Callable[[Record], tuple[str, Corners]], **facts: Any
) -> Annotation:
    """One shape from each record. A single bad record spoils the image, or its object would pass for background."""
    shapes = []
    for where, record in records:
        try:
            shapes.append(Shape(*read(record), where))
        except MALFORMED as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
            return Annotation(problem=f"{where}: {cause[:200]}", **facts)
    return Annotation(shapes, **facts)


def numbered(kind: str, records: Iterable[Record]) -> list[tuple[str, Record]]:
    return [(f"{kind} {position}", record) for position, record in enumerate(records, 1)]


def number(value: Any) -> float:
    """Also with the decimal comma that tools write under many locales."""
    try:
        result = float(value.replace(",", ".") if isinstance(value, str) else value)
    except (TypeError, ValueError):
        result = math.nan
    if not math.isfinite(result):
        raise ValueError("a number is missing" if value in (None, "") else f"{value!r} is not a number")
    return result


def class_name(value: Any) -> str:
    if not isinstance(value, str | int) or not str(value).strip():
        raise ValueError("the class name is missing")
    return str(value).strip()


def recorded_size(width: Any, height: Any) -> tuple[float, float] | None:
    """None if the file does not really give one, as when it says 0."""
    try:
        size = number(width), number(height)
    except ValueError:
        return None
    return size if min(size) > 0 else None


def enclosing(coordinates: Iterable[Any]) -> Corners:
    """The box around points given as x, y, x, y and so on."""
    values = [number(value) for value in coordinates]
    if len(values) < 4 or len(values) % 2:
        raise ValueError(f"{len(values)} coordinates make neither a box nor a polygon")
    return min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2])


def centred(*values: Any) -> Corners:
    x, y, width, height = map(number, values)
    if min(width, height) < 0:
        raise ValueError("the box has a negative size")
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2
