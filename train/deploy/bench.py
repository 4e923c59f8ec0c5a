"""`train bench MODEL`"""

import re
import sys
import time
from collections.abc import Generator, Iterator
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from msgspec import Struct

from curate.drawing import draw_flight
from curate.errors import InputError
from curate.files import StrPath
from curate.imaging.codec import encode, resized
from curate.phrases import counted, table
from train.deploy.files import Files
from train.deploy.frames import Frame
from train.deploy.predictor import Predictor
from train.extras import naming_missing_extra

IMAGES = 200  # as in the paper
WARM_UP = 8  # images, enough to reach every stream
DRAWN_SIZE, DRAWN_FRAMES = (1280, 720), 8


class Benchmark(Struct, frozen=True, kw_only=True):
    model: Path
    runtime: str
    threads: int
    source: str
    images: int
    latency_ms: float  # the mean from file to boxes, one image at a time
    latency_p95_ms: float
    fps: float  # 1 / latency, as in the paper
    overlapped_fps: float  # as `train predict` works through a folder
    peak_mb: float

    def describe(self) -> Iterator[str]:
        yield f"{self.runtime}, {counted(self.threads, 'thread')}, {counted(self.images, 'image')} from {self.source}:"
        figures = f"{self.latency_ms:.1f}", f"{self.fps:.2f}", f"{self.peak_mb:.0f}"
        yield from table([("Model", "Latency (ms)", "FPS", "Peak memory (MB)"), (self.model.name, *figures)])
        yield f"That is one image at a time, from file to result. 95% took at most {self.latency_p95_ms:.1f} ms."
        yield f"With images overlapping, as in a folder or a video: {self.overlapped_fps:.2f} FPS."


def bench(model: StrPath, source: StrPath | None = None, *, images: int = IMAGES, **options: Any) -> Benchmark:
    """Time a `Predictor` with these `options` on this machine, as in Table 7 of the ASCA-YOLO paper.

    The stills in `source` are taken in turn until there are `images`. Without one, drawn 1280 x 720 JPEGs serve.
    The peak memory is the whole process's since it began, so call this in a new one.
    """
    predictor = Predictor(model, **options)
    with TemporaryDirectory() as scratch:
        files = Files(Path(source) if source else _draw_stills(Path(scratch)))
        if not (stills := files.stills()):
            raise InputError(f"{source} holds no still images. Name an image or a folder, or leave SOURCE out.")
        paths = list(islice(cycle(stills), WARM_UP + images))
        latencies = np.diff([time.perf_counter() for _ in map(predictor, paths)])[-images:]
        finished = [time.perf_counter() for _ in predictor.watch(_Stills(paths))]
    return Benchmark(
        model=predictor.model.path,
        runtime=predictor.model.runtime,
        threads=predictor.threads,
        source=files.name if source else "drawn {} x {} JPEGs".format(*DRAWN_SIZE),
        images=images,
        latency_ms=1000 * float(latencies.mean()),
        latency_p95_ms=1000 * float(np.quantile(latencies, 0.95)),
        fps=1 / float(latencies.mean()),
        overlapped_fps=images / (finished[-1] - finished[WARM_UP - 1]),
        peak_mb=peak_megabytes(),
    )


def peak_megabytes() -> float:
    """The most memory that this process has held at once, in millions of bytes."""
    if sys.platform == "win32":
        with naming_missing_extra():
            import psutil
        return float(psutil.Process().memory_info().peak_wset) / 1e6
    if sys.platform == "linux":  # There, getrusage starts from the parent's peak.
        return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


class _Stills:
    """These files in this order, as a source."""

    name = stem = "stills"
    live = False

    def __init__(self, paths: list[Path]) -> None:
        self._paths, self.total = paths, len(paths)

    def read(self) -> Generator[Frame]:
        return (Frame(str(path), path.name, path.read_bytes()) for path in self._paths)


def _draw_stills(folder: Path) -> Path:
    generator = np.random.default_rng(0)
    for number, frame in enumerate(draw_flight(generator, DRAWN_FRAMES)):
        # Without grain, they would decode faster than a camera's.
        grain = generator.integers(0, 12, (*DRAWN_SIZE[::-1], 1), np.uint8)
        rgb = np.minimum(resized(frame.rgb, *DRAWN_SIZE), 255 - grain) + grain
        (folder / f"{number}.jpg").write_bytes(encode(rgb, ".jpg", 75))
    return folder
