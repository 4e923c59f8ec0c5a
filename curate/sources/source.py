"""One source, opened: its images, their labels under the project's class names, and its rows."""

import re
from collections import Counter
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import chain
from pathlib import Path

from msgspec.structs import replace

from curate.cache import Cache
from curate.errors import InputError
from curate.imaging.scan import Scan, Unreadable
from curate.manifest import SourceFacts
from curate.phrases import counted, some_of
from curate.recipe import Recipe, class_key
from curate.rows import Row, Task
from curate.sources.classes import ClassMap
from curate.sources.layout import folder_of, part_of, without_layout
from curate.sources.media import Measured, Media
from curate.sources.reader import METHOD, Labelling, SourceLabels, read_labels
from curate.sources.repair import repaired_boxes
from curate.sources.scenes import given_scenes
from curate.sources.tree import Tree, suffix_of

ARCHIVES = (".zip", ".rar", ".7z", ".tar", ".gz", ".tgz")


class OpenSource:
    """Opening reads the labels and no pixels, so that a mistake in the options is reported at once."""

    def __init__(self, name: str, recipe: Recipe, tree: Tree, project: Path, cache: Cache) -> None:
        self.name, self.options, self._min_side = name, recipe.sources[name], recipe.min_side
        self.media = Media(tree, cache)
        self._paths = [*self.media.images, *self.media.videos]
        archives = sorted(path for path in tree.entries if suffix_of(path) in ARCHIVES)
        self.notes = [f"Archives inside it are not opened; unpack them: {some_of(archives)}."] if archives else []
        if not self._paths:
            raise InputError(
                " ".join([f"{tree.location} holds no images or videos. Is its disk connected?", *self.notes])
            )
        self._classes = ClassMap(recipe.classes, self.options)
        self._labels = cache.remember(METHOD, tree.stamps(), SourceLabels, lambda: read_labels(tree, self.media.images))
        self.notes += self._labels.notes
        self._scenes, unmatched = given_scenes(self.options, project, self._paths)
        if unmatched:
            self.notes.append(f"Its scene table names {counted(len(unmatched), 'missing file')}: {some_of(unmatched)}.")
        self._excluded = {path: pattern for pattern in self.options.exclude for path in self._matching(pattern)}
        self._inside = {folder: self._below(folder) for folder in self.options.background}
        self._backgrounds = set(chain.from_iterable(self._inside.values()))

    def option_matches(self) -> dict[str, bool]:
        """Each option that picks files, in words, and whether it picks any here."""
        found = {f"the background folder {folder!r}": bool(paths) for folder, paths in self._inside.items()}
        if given := " or ".join(filter(None, (self.options.scene_table, self.options.scene_pattern))):
            found[f"the scenes given by {given}"] = bool(self._scenes)
        return found

    @property
    def has_boxes(self) -> bool:
        return bool(self._labels.by_image)

    @cached_property
    def has_class_folders(self) -> bool:
        folders = {folder_of(path) for path in self._paths}
        return not self.has_boxes and any(self._classes.knows(step) for folder in folders for step in folder.split("/"))

    def complaint(self, task: Task) -> list[str]:
        """What to tell the user about class names that match none of the project's. Empty if there are none."""
        paths = [path for path in self._paths if path not in self._excluded]
        if task == "classify" and self.has_class_folders:
            lines = self._classes.complaint(Counter(filter(None, map(self._class_folder, paths))), "images")
            hints = ["To classify, name all classes with --classes. To detect, name empty scenes with --background."]
        else:
            labellings = (self._labels.by_image[path] for path in paths if path in self._labels.by_image)
            names = Counter(shape.label for labelling in labellings for shape in labelling.annotation.shapes)
            lines, hints = self._classes.complaint(names, "boxes"), self.notes
        return lines and [f"{self.media.tree.location} has classes that match none of the project's:", *lines, *hints]

    def measure(self) -> list[Measured]:
        return list(self.media.measure(self.options.fps, f"Reading {self.name}"))

    def unlabelled_row(self, image: Measured) -> Row:
        path, scan = image.path, image.scan
        row = Row(
            source=self.name,
            source_path=path,
            frame=image.frame,
            sha256=image.sha256,
            published_split=self._labels.parts.get(path) or part_of(folder_of(path)),
            scene=self._scenes.get(path),
        )
        if isinstance(scan, Unreadable):
            return row.dropped("too-large" if scan.too_large else "corrupt", scan.reason)
        return replace(
            row,
            width=scan.width,
            height=scan.height,
            phash=f"{scan.hashes[0]:016x}",
            sharpness=scan.sharpness,
            brightness=scan.brightness,
            flags=scan.flags,
            repairs=scan.conversions,
        )

    def row(self, image: Measured, task: Task) -> Row:
        row, path = self.unlabelled_row(image), image.path
        if isinstance(image.scan, Unreadable):
            return row
        if path in self._excluded:
            return row.dropped("excluded", f"matches the pattern {self._excluded[path]}")
        if min(row.width, row.height) < self._min_side:
            return row.dropped("too-small", f"{row.width} x {row.height}; the least side is {self._min_side}")
        if path in self._labels.by_image:
            return self._with_boxes(row, self._labels.by_image[path], image.scan)
        if task == "classify":
            return self._with_class(row)
        if path in self._backgrounds:
            return row
        if (folder := self._class_folder(path)) and self._classes.knows(folder):
            return row.dropped("unlabelled", f"it lies in the class folder {folder}, and has no boxes")
        return row if self.options.missing_labels == "background" else row.dropped("unlabelled", "no label file")

    def facts(self) -> SourceFacts:
        formats = sorted({labelling.format for labelling in self._labels.by_image.values()})
        formats = formats or ["class folders"] * self.has_class_folders or ["photos"] * bool(self.media.images)
        # Roboflow states both in a README and in data.yaml.
        tree = self.media.tree
        statements = sorted(name for name in tree.entries if name.endswith(("README.dataset.txt", "data.yaml")))
        text = "\n".join(tree.read(name).decode(errors="replace") for name in statements)
        licence = re.search(r"(?im)^\s*license:[ \t]*(\S.*?)\s*$", text)
        address = re.search(r"https://universe\.roboflow\.com/\S+", text)
        return SourceFacts(
            formats=(*formats, *["video"] * bool(self.media.videos)),
            labels=self._classes.labelled,
            synthetic=self.options.synthetic,
            only=self.options.only,
            licence=self.options.licence or (licence[1] if licence else None),
            credit=self.options.credit or (address[0] if address else None),
        )

    def _with_boxes(self, row: Row, labelling: Labelling, scan: Scan) -> Row:
        annotation = labelling.annotation
        if annotation.problem:
            return row.dropped("bad-labels", annotation.problem)
        try:
            boxes, repairs = repaired_boxes(annotation, self._classes.target, scan)
        except ValueError as error:
            return row.dropped("bad-labels", f"{labelling.file}, {error}")
        return replace(row, boxes=boxes, repairs=row.repairs + repairs)

    def _with_class(self, row: Row) -> Row:
        if not (folder := self._class_folder(row.source_path)):
            return row.dropped("unlabelled", "it lies in no class folder")
        label = self._classes.target(folder)
        return replace(row, label=label) if label else row.dropped("excluded", f"the class {folder} is dropped")

    def _class_folder(self, path: str) -> str | None:
        """The deepest folder that names a known class, or else the image's own."""
        if not self.has_class_folders:
            return None
        known = [step for step in folder_of(path).split("/") if self._classes.knows(step)]
        return known[-1] if known else without_layout(folder_of(path)).rpartition("/")[2] or None

    def _matching(self, pattern: str) -> list[str]:
        """The files that the pattern matches, by their path or any stretch of it between slashes."""
        glob = pattern.replace("\\", "/").strip("/").casefold()
        found = [path for path in self._paths if fnmatchcase(f"/{path.casefold()}/", f"*/{glob}/*")]
        if not found:
            self.notes.append(f"The pattern {pattern} excludes nothing.")
        return found

    def _below(self, folder: str) -> list[str]:
        wanted = "/" + class_key(folder.replace("\\", "/").strip("/")) + "/"
        root = class_key(self.media.tree.location.stem)
        return [path for path in self._paths if wanted in f"/{root}/{class_key(path)}"]
