"""Finds the image that a label file, or a name inside one, stands for."""

import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Collection
from itertools import takewhile

from curate.rows import Part
from curate.sources.layout import folded, folder_of, part_of, stem_of, without_roles


class ImageFinder:
    """Each method gives the best candidates: none, one, or several if the name is ambiguous."""

    def __init__(self, images: Collection[str]) -> None:
        self._images = set(images)
        self._by_name: dict[str, list[str]] = defaultdict(list)
        self._by_folder_and_name: dict[tuple[str, str], list[str]] = defaultdict(list)
        for image in images:
            # A label may be named after its image with or without the extension.
            for name in {folded(stem_of(image)), folded(posixpath.basename(image))}:
                self._by_name[name].append(image)
                self._by_folder_and_name[without_roles(folder_of(image)), name].append(image)
        self._folders = {folder for folder, _ in self._by_folder_and_name}

    def sharing_stem(self, label_file: str) -> list[str]:
        folder, stem = without_roles(folder_of(label_file)), stem_of(label_file)
        # Where labels lie by their images, an orphan must not be given to a namesake elsewhere.
        if folder in self._folders:
            candidates = self._by_folder_and_name.get((folder, folded(stem)), [])
        else:
            candidates = self._by_name.get(folded(stem), [])
        return _best(candidates, f"{folder}/{stem}", label_file, part_of(folder))

    def named(self, spelling: str, label_file: str = "", part: Part | None = None) -> list[str]:
        wanted = posixpath.normpath(unicodedata.normalize("NFC", spelling).strip().replace("\\", "/"))
        if (beside := posixpath.join(folder_of(label_file), wanted)) in self._images:
            return [beside]
        candidates = self._by_name.get(folded(posixpath.basename(wanted)), [])
        return _best(candidates, wanted, label_file, part_of(folder_of(wanted)) or part or part_of(label_file))


def _best(candidates: list[str], wanted: str, label_file: str, part: Part | None) -> list[str]:
    candidates = [image for image in candidates if not part or part_of(folder_of(image)) in (part, None)]
    if len(candidates) < 2:
        return candidates
    *wanted_folders, wanted_name = wanted.split("/")

    def fit(image: str) -> tuple[int, int, bool]:
        *folders, name = image.split("/")
        return (
            _shared_start(folders[::-1], wanted_folders[::-1]),
            _shared_start(folders, label_file.split("/")),
            wanted_name in (name, stem_of(name)),
        )

    best = max(map(fit, candidates))
    return [image for image in candidates if fit(image) == best]


def _shared_start(these: list[str], those: list[str]) -> int:
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(these, those, strict=False)))
