"""Evidence that images are frames of one video: a video file, a frame's name, or an M4SFWD clip's."""

from collections.abc import Iterator

from curate.groups.graph import Link, star
from curate.inventory import Inventory
from curate.names import m4sfwd_clip, video_name
from curate.rows import Row, indices_by


def video_of(row: Row) -> str | None:
    """A name for the row's video that stays the same in every source and every export."""
    if row.frame is not None:
        return row.sha256
    clip = m4sfwd_clip(row.source_path)
    return clip.name if clip else video_name(row.source_path)


def links(inventory: Inventory) -> Iterator[Link]:
    rows, sources = inventory.rows, inventory.sources
    # Sources are joined by a single link, which the user can cut if two videos merely share a name.
    first_frames: dict[str, int] = {}
    by_video = indices_by(rows, lambda row: (row.source, video) if row.readable and (video := video_of(row)) else None)
    for (_, video), frames in by_video.items():
        row = rows[frames[0]]
        reason = f"frames of {video if row.frame is None else row.source_path}"
        yield from star(frames, "video", reason)
        yield Link(first_frames.setdefault(video, frames[0]), frames[0], "video", reason)

    def terrain(row: Row) -> str | None:
        clip = m4sfwd_clip(row.source_path) if row.readable and sources[row.source].options.group_by_terrain else None
        return clip.terrain if clip else None

    for name, frames in indices_by(rows, terrain).items():
        yield from star(frames, "terrain", f"M4SFWD clips of terrain {name}")
