"""Finds the names behind the class numbers of YOLO labels."""

import re
from typing import Any, NamedTuple

from curate.errors import InputError
from curate.files import as_text
from curate.recipe import class_key
from curate.sources.layout import folder_of
from curate.sources.tree import Tree, suffix_of
from curate.yaml_text import load_yaml

LIST_FILE = re.compile(r"(?:.*/)?(?:_?classes\.txt|_darknet\.labels|[^/]*\.names)", re.IGNORECASE)


class ClassList(NamedTuple):
    names: dict[int, str]  # empty if unknown: each class then goes by its number
    file: str = ""
    has_keypoints: bool = False

    @classmethod
    def from_lines(cls, text: str, file: str) -> "ClassList":
        return cls(dict(enumerate(filter(None, map(str.strip, text.splitlines())))), file)

    def name(self, class_id: float) -> str:
        if class_id < 0 or class_id % 1:
            raise ValueError(f"{class_id:g} is not a class id")
        if self.names and class_id not in self.names:
            raise ValueError(f"class id {class_id:g} is past the {len(self.names)} names in {self.file}")
        return self.names.get(int(class_id), str(int(class_id)))


class ClassLists:
    def __init__(self, tree: Tree) -> None:
        self.notes: list[str] = []
        self.documents: dict[str, dict[str, Any]] = {}  # each data.yaml
        self._lists: list[ClassList] = []
        self._by_folder: dict[str, ClassList] = {}
        for name in sorted(tree.entries):
            try:
                self._read(tree, name)
            except InputError as error:
                self.notes.append(str(error))

    def for_folder(self, folder: str) -> ClassList:
        """The lists in and above the folder, or else any in the source, provided that they agree."""
        if folder not in self._by_folder:
            above = [found for found in self._lists if f"/{folder}/".startswith(_as_prefix(folder_of(found.file)))]
            self._by_folder[folder] = self._agreed(above or self._lists)
        return self._by_folder[folder]

    def _agreed(self, lists: list[ClassList]) -> ClassList:
        longest = max(lists, key=lambda found: len(found.names), default=ClassList({}))
        for other in lists:
            if any(class_key(name) != class_key(longest.names.get(i, "")) for i, name in other.names.items()):
                self.notes.append(f"{longest.file} and {other.file} list different classes, so neither is used.")
                return ClassList({})
        return longest._replace(has_keypoints=any(found.has_keypoints for found in lists))

    def _read(self, tree: Tree, name: str) -> None:
        if LIST_FILE.fullmatch(name):
            self._lists.append(ClassList.from_lines(as_text(tree.read(name), name), name))
        elif suffix_of(name) in (".yaml", ".yml"):
            document = load_yaml(tree.read(name), name)
            if isinstance(document, dict) and "names" in document:
                self._lists.append(ClassList(_names(document["names"], name), name, "kpt_shape" in document))
                self.documents[name] = document


def _as_prefix(folder: str) -> str:
    return f"/{folder}/" if folder else "/"


def _names(names: Any, file: str) -> dict[int, str]:
    items = list(names.items() if isinstance(names, dict) else enumerate(names) if isinstance(names, list) else [])
    if not items or not all(str(key).isdecimal() and isinstance(name, str) for key, name in items):
        raise InputError(f"In {file}, `names` is neither a list of names nor a mapping from numbers to names.")
    return {int(key): name.strip() for key, name in items}
