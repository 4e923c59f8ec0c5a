"""`sources.yaml`: the sources, their class maps and the settings. People may edit it."""

import re
from fractions import Fraction
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta

from curate.errors import InputError
from curate.files import as_text, require_known_version
from curate.sources.layout import folded
from curate.yaml_text import dump_yaml, load_yaml

FORMAT_VERSION = 1
Settings = TypeVar("Settings", bound=msgspec.Struct)


class Source(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    path: str
    map: dict[str, str] = {}
    drop_classes: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    missing_labels: Literal["hold", "background"] = "hold"
    background: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    only: Literal["train", "test"] | None = None
    synthetic: bool = False
    fps: Annotated[float, Meta(gt=0)] = 1.0
    scene_table: str | None = None
    scene_pattern: str | None = None
    group_by_terrain: bool = False
    licence: str | None = None
    credit: str | None = None

    def __post_init__(self) -> None:
        try:
            re.compile(self.scene_pattern or "")
        except re.error as error:
            raise ValueError(f"the scene pattern {self.scene_pattern!r} is no regular expression: {error}") from error


class Recipe(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    format_version: int = FORMAT_VERSION
    classes: Annotated[tuple[str, ...], Meta(min_length=1)] = ("fire", "smoke")
    # Ultralytics rejects an image with a side under 10 pixels.
    min_side: Annotated[int, Meta(ge=10)] = 32
    distance: Annotated[int, Meta(ge=0, le=16)] = 6
    ratio: str = "7:2:1"
    seed: Annotated[int, Meta(ge=0, lt=2**32)] = 0
    resize: Annotated[int, Meta(ge=0, le=8192)] = 0
    max_per_group: Annotated[int, Meta(ge=0)] = 0
    sources: dict[str, Source] = {}

    def __post_init__(self) -> None:
        parse_ratio(self.ratio)
        keys = [class_key(name) for name in self.classes]
        if len(set(keys)) < len(keys) or not all(keys) or not all(map(str.isprintable, self.classes)):
            raise ValueError(f"the classes {list(self.classes)} must be distinct, printable and not empty")
        if 0 < self.resize < 32:
            raise ValueError("resize must be at least 32, or 0 for none")


@lru_cache(maxsize=4096)  # asked for every box
def class_key(name: str) -> str:
    """What is compared when classes are matched by name: `No_Fire` is `nofire`."""
    return re.sub(r"[ _]|(?<=.)-", "", folded(name))


def parse_ratio(text: str) -> tuple[float, ...]:
    """The shares of train, val and test."""
    terms = [term.strip() for term in text.split(":")]
    if len(terms) in (2, 3) and all(re.fullmatch(r"\d+\.?\d*|\.\d+", term) for term in terms) and float(terms[0]):
        # Exact, so that 7:2:1 and 0.7:0.2:0.1 are the same ratio.
        shares = [*map(Fraction, terms), Fraction(0)][:3]
        return tuple(float(share / sum(shares)) for share in shares)
    raise ValueError(f"the ratio {text!r} is not train:val:test, such as 7:2:1, with train above 0")


def changed(settings: Settings, **changes: Any) -> Settings:
    """A copy with those of the changes that are not None, checked as the file would be."""
    given = {key: value for key, value in changes.items() if value is not None}
    try:
        return msgspec.convert(msgspec.to_builtins(settings) | given, type(settings))
    except msgspec.ValidationError as error:
        raise InputError(f"Invalid option: {error}") from error


def read_recipe(path: Path) -> Recipe:
    if not path.exists():
        return Recipe()
    document = load_yaml(path.read_bytes(), path) or {}
    if isinstance(document, dict):
        if (version := str(document.get("format_version"))).isdecimal():
            require_known_version(int(version), FORMAT_VERSION, path)
        if isinstance(sources := document.get("sources"), dict):
            document["sources"] = {
                name: _typed(item, Source, f"{path}, source {name}") for name, item in sources.items()
            }
    return _typed(document, Recipe, str(path))


def recipe_file(recipe: Recipe, as_read: Recipe, path: Path) -> dict[str, bytes]:
    """The file to commit if a command has changed the recipe. People's comments are kept."""
    if recipe == as_read:
        return {}
    if read_recipe(path) != as_read:
        raise InputError(f"{path} was edited while this command ran. Nothing was changed; run the command again.")
    before = as_text(path.read_bytes(), path) if path.exists() else ""
    return {path.name: dump_yaml(msgspec.json.decode(msgspec.json.encode(recipe)), over=before).encode()}


def _typed(document: Any, kind: type[Settings], where: str) -> Settings:
    """Settings from YAML's strings, as people type them: a blank is the default, and one item is a list."""
    if isinstance(document, dict):
        document = {key: value for key, value in document.items() if value not in ("", "~", "null")}
        for field in msgspec.structs.fields(kind):
            if isinstance(value := document.get(field.name), str) and isinstance(field.default, tuple):
                document[field.name] = [item.strip() for item in value.split(",")]
            elif isinstance(value, str) and isinstance(field.default, bool):
                document[field.name] = {"yes": True, "on": True, "no": False, "off": False}.get(value.lower(), value)
    try:
        return msgspec.convert(document, kind, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"{where}: {error}. docs/recipe.md lists the keys and their values.") from error
