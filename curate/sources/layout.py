"""What the names of files and folders mean in a dataset."""

import re
import unicodedata
from functools import lru_cache

from curate.rows import Part

# Also COCO's train2017, CVAT's obj_train_data, and names such as train_images and instances_val.
_PART = re.compile(
    r"(?:(?:obj|instances|images|labels|annotations)[-_ ])?"
    r"(?:(?P<train>train(?:ing)?)|(?P<val>val(?:id(?:ation)?)?)|(?P<test>test(?:ing)?))"
    r"(?:[-_ ]?(?:\d{4}|set|data|images|labels|annotations))?",
    re.IGNORECASE,
)
_ROLE = re.compile(r"(?:jpeg)?images?|imgs?|labels?(?:txt)?|annotations?|anns?|xmls?|txts?|jsons?", re.IGNORECASE)


def folded(name: str) -> str:
    """What is compared of a name that a person may have typed: not its case, nor its kind of spaces or letters."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def stem_of(path: str) -> str:
    name = path.rpartition("/")[2]
    return name.rpartition(".")[0] or name


@lru_cache(maxsize=4096)
def part_of(path: str) -> Part | None:
    """The part that the last such step of the path names."""
    for step in reversed(path.split("/")):
        if found := _PART.fullmatch(step):
            return "train" if found["train"] else "val" if found["val"] else "test"
    return None


@lru_cache(maxsize=4096)
def without_roles(folder: str) -> str:
    """`train/images` and `train/labels` are both `train`."""
    return "/".join(step for step in folder.split("/") if not _ROLE.fullmatch(step))


@lru_cache(maxsize=4096)
def without_layout(folder: str) -> str:
    """The steps that someone chose, as opposed to those that a dataset format dictates."""
    return "/".join(step for step in without_roles(folder).split("/") if not _PART.fullmatch(step))
