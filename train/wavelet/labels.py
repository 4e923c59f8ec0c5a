"""The one class of each image, also in a dataset of boxes. Needs no torch."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from curate.arrays import Integers
from curate.errors import InputError
from curate.manifest import Manifest
from curate.phrases import counted, some_of
from curate.rows import Row

FIRE, NO_FIRE = "fire", "nofire"
FEWEST_EXAMPLES = 2
_ABSENCE = re.compile(r"no|un|without|neg|neutral|background|default|clear|0$", re.IGNORECASE)
_FIRE = re.compile(r"fire|flame", re.IGNORECASE)


def label_of(row: Row) -> str:
    return row.label or (FIRE if row.boxes else NO_FIRE)


def find_classes(dataset: Manifest) -> tuple[str, ...]:
    """Those that a classifier of this dataset tells apart. Refuses a dataset that cannot teach them all."""
    if dataset.header.task == "detect":
        classes: tuple[str, ...] = (FIRE, NO_FIRE)
        remedy = f"An image with any box is {FIRE}, and one without is {NO_FIRE}: see `curate ingest --background`."
    else:
        present = set(map(label_of, dataset.exported))
        classes = tuple(name for name in dataset.header.classes if name in present)
        remedy = "Ingest more images, or leave a class out with `curate ingest --drop-class`."
    if len(classes) < 2:
        raise InputError(f"{dataset.project} has the one class {some_of(classes)}. Ingest a folder of another class.")
    counts = Counter(map(label_of, dataset.part("train")))
    for name in classes:
        if counts[name] < FEWEST_EXAMPLES:
            raise InputError(
                f"The train part of {dataset.project} has {counted(counts[name], 'image')} of {name}, "
                f"and a classifier needs {FEWEST_EXAMPLES} of each class. {remedy}"
            )
    return classes


def choose_positive(classes: Sequence[str], name: str | None) -> str:
    """Without a name: a class that does not read as an absence, such as No_Fire, and if possible one of fire."""
    if name is None:
        return min(classes, key=lambda each: (bool(_ABSENCE.match(each)), not _FIRE.search(each)))
    if name not in classes:
        raise InputError(f"There is no class {name!r}. Give --positive one of {some_of(classes, 8)}.")
    return name


def true_labels(dataset: Manifest, rows: Sequence[Row], classes: Sequence[str]) -> Integers:
    """Indices into `classes`, matched by name."""
    names = [label_of(row) for row in rows]
    if unknown := sorted(set(names) - set(classes)):
        raise InputError(
            f"{dataset.project} has images of {some_of(unknown)}, and the run knows only {some_of(classes, 8)}. "
            "Rename them with `curate ingest SOURCE --map OLD=NEW`, or train on this dataset."
        )
    return np.array([classes.index(name) for name in names], np.int64)
