"""Small real datasets on disk, and the real command."""

import io
import json
import subprocess
import sys
from functools import cache

import cv2
import numpy as np
from PIL import Image

from curate import read_manifest
from curate.drawing import draw_flight

FIRE_AND_SMOKE = "0 0.5 0.5 0.2 0.2\n1 0.3 0.3 0.25 0.4\n"


@cache
def _flight(seed, frames):
    return [frame.rgb for frame in draw_flight(np.random.default_rng(seed), frames)]


def flight(seed, frames):
    """Frames of a drifting camera, 384 x 256. Different seeds give unrelated places."""
    return [Image.fromarray(rgb) for rgb in _flight(seed, frames)]


def scene(seed):
    return flight(seed, 1)[0]


def encoded(image, format="JPEG", **options):
    file = io.BytesIO()
    image.save(file, format, **({"quality": 90} if format == "JPEG" else {}) | options)
    return file.getvalue()


def write_files(folder, files):
    """Each value is a picture, text, bytes or a JSON document."""
    for name, content in files.items():
        if isinstance(content, Image.Image):
            content = encoded(content, "PNG" if name.lower().endswith(".png") else "JPEG")
        elif isinstance(content, dict | list):
            content = json.dumps(content)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def write_video(path, frames):
    """At ten frames a second."""
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 10, frames[0].size)
    for frame in frames:
        writer.write(np.asarray(frame)[..., ::-1])
    writer.release()
    return path


def yolo_source(folder, images, labels=None, names="[fire, smoke]"):
    """`images` maps file names to pictures. Each gets FIRE_AND_SMOKE, unless `labels` gives it other text or None."""
    files = {"data.yaml": f"names: {names}\n"} if names else {}
    for name, image in images.items():
        files[f"images/{name}"] = image
        if (text := (labels or {}).get(name, FIRE_AND_SMOKE)) is not None:
            files[f"labels/{name.rpartition('.')[0]}.txt"] = text
    return write_files(folder, files)


def stills(count, first=100):
    """Unrelated pictures, by name."""
    return {f"still{seed}.jpg": scene(seed) for seed in range(first, first + count)}


def rows_of(project):
    """The manifest's rows, by file name."""
    return {row.source_path.rpartition("/")[2]: row for row in read_manifest(project).rows}


def snapshot(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def command(project, *arguments):
    return [sys.executable, "-m", "curate", "-C", str(project), *map(str, arguments)]


def run(project, *arguments, **options):
    return subprocess.run(command(project, *arguments), capture_output=True, encoding="utf-8", check=False, **options)
