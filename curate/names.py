"""What a file's name says about where its picture came from."""

import re
from functools import lru_cache
from typing import NamedTuple

from curate.sources.layout import stem_of

_ROBOFLOW = re.compile(r"(.+)\.rf\.[0-9a-f]{32}")
# Each pass through Roboflow adds one of these.
_EARLIER_EXPORTS = re.compile(r"(?:[-_](?:jpe?g|png|webp|bmp|tiff?)(?:[-_.]rf[-_.][0-9a-f]{32})?)+$", re.IGNORECASE)
_OUR_EXPORT = re.compile(r"_x[0-9a-f]{12}$")
_GENERIC = re.compile(r"[a-z]*(?:[-_ ](?:images?|img|frames?))?[-_ (]*\d{0,5}[-_ )]*", re.IGNORECASE)
_VIDEO = re.compile(
    r"(?P<file>.+[-_.](?:mp4|avi|mov|mkv|webm|m4v|mpe?g|wmv|flv))(?:[-_#. ]+(?:frame|t|f)?[-_=]?\d+)"
    r"|(?P<youtube>yt-[\w-]{11})-\d+",
    re.IGNORECASE,
)
_M4SFWD = re.compile(r"(?P<clip>(?P<terrain>\d[-_])[a-z]+(?:[-_][a-z]+)+)_\d{1,5}")
_M4SFWD_WORDS = re.compile(
    r"_object|_fire_|mountain|lake|land|snow|night|day|sunset|noon|dusk|morning|evening|rain|fog"
)


class Clip(NamedTuple):
    name: str
    terrain: str


@lru_cache(maxsize=2**18)  # each kind of evidence asks again
def original_name(path: str) -> str:
    """The file's stem without what Roboflow, or an export of ours, has added to it."""
    return _EARLIER_EXPORTS.sub("", roboflow_stem(path) or _OUR_EXPORT.sub("", stem_of(path)))


def roboflow_stem(path: str) -> str | None:
    """What the augmented copies of one upload share."""
    found = _ROBOFLOW.fullmatch(stem_of(path))
    return found[1] if found else None


def is_generic(name: str) -> bool:
    """Whether unrelated pictures are likely to have this name, as with `1` or `fire_23`."""
    return bool(_GENERIC.fullmatch(name))


def video_name(path: str) -> str | None:
    """The video that a frame such as `clip_mp4-123` was taken from."""
    found = _VIDEO.match(original_name(path))
    return (found["youtube"] or found["file"].casefold().replace(".", "_")) if found else None


def m4sfwd_clip(path: str) -> Clip | None:
    """The clip of a frame such as `1-multi_fire_night_102`. Its leading digit and separator give the terrain."""
    found = _M4SFWD.fullmatch(original_name(path))
    return Clip(found["clip"], found["terrain"]) if found and _M4SFWD_WORDS.search(found[0]) else None


def natural_key(text: str) -> list[str | int]:
    """Sorts `frame9` before `frame10`."""
    return [int(piece) if position % 2 else piece for position, piece in enumerate(re.split(r"(\d{1,99})", text))]
