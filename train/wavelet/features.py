"""The deep features of a dataset's images, each computed once."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from math import prod
from typing import NamedTuple

import click
import msgspec
import numpy as np
import torch
from filelock import FileLock, Timeout

from curate.arrays import Bytes, Floats
from curate.cache import Cache
from curate.errors import InputError
from curate.files import sha256
from curate.manifest import Manifest
from curate.parallel import parallel_map, single_threaded_libraries
from curate.project import Project
from curate.rows import Row
from train.wavelet.engine import make_runner
from train.wavelet.model import Extractor
from train.wavelet.preprocessing import read_prepared

METHOD = "sub-band features 1"
STAGES = ("read", "wavelet", "backbone")


class Features(NamedTuple):
    values: Floats  # a fused row for each image
    milliseconds: dict[str, float]  # each stage's median for one image, from when it was computed


class _Stored(msgspec.Struct, array_like=True):
    values: bytes
    seconds: list[float]


def as_batch(images: Sequence[Bytes]) -> Floats:
    return np.ascontiguousarray(np.stack(images).transpose(0, 3, 1, 2), np.float32) / 255


def extract(extractor: Extractor, dataset: Manifest, rows: Sequence[Row], device: torch.device) -> Features:
    """Cached by the image's content and the backbone's weights, so they outlast a new split or an interruption."""
    values, seconds = np.empty((len(rows), prod(extractor.shape)), np.float32), np.empty((len(rows), len(STAGES)))

    def place(index: int, record: bytes) -> None:
        stored = msgspec.msgpack.decode(record, type=_Stored)
        bands = torch.tensor(np.frombuffer(stored.values, "<f4")).view(1, *extractor.shape)
        values[index], seconds[index] = extractor.fuse(bands).numpy(), stored.seconds

    with _open_cache(extractor, dataset, device) as cache:
        missing = []
        for index, row in enumerate(rows):
            if record := cache.get(METHOD, row.content):
                place(index, record)
            else:
                missing.append(index)
        if missing:
            records = _compute(extractor, dataset, [rows[index] for index in missing], device)
            for index, record in zip(missing, records, strict=True):
                cache.put(METHOD, rows[index].content, record)
                place(index, record)
    if not np.isfinite(values.sum()):
        raise InputError(f"The weights of {extractor.recipe.backbone} give no finite features. Give other --weights.")
    return Features(values, dict(zip(STAGES, (1000 * np.median(seconds, axis=0)).tolist(), strict=True)))


def _compute(extractor: Extractor, dataset: Manifest, rows: Sequence[Row], device: torch.device) -> Iterator[bytes]:
    recipe = extractor.recipe
    split = make_runner(extractor.bands, recipe.imgsz, device)
    describe = make_runner(extractor.backbone, recipe.band_side, device)

    def compute(row: Row) -> bytes:
        times, result = [time.perf_counter()], as_batch([read_prepared(dataset, row, recipe.imgsz)])
        for stage in (split, describe):
            times.append(time.perf_counter())
            result = stage(result)
        seconds = np.diff([*times, time.perf_counter()]).tolist()
        return msgspec.msgpack.encode(_Stored(result.astype("<f4").tobytes(), seconds))

    with single_threaded_libraries():
        yield from parallel_map(compute, rows, f"Features of {recipe.wavelet}, {recipe.backbone}")


@contextmanager
def _open_cache(extractor: Extractor, dataset: Manifest, device: torch.device) -> Iterator[Cache]:
    """One for each kind of feature, so that only commands that need the same ones wait for each other."""
    recipe = extractor.recipe
    inputs = [recipe.imgsz, recipe.band_side, dataset.header.resize, extractor.backbone.digest(), device.type]
    name = f"{recipe.backbone}-{recipe.wavelet}-{sha256(msgspec.json.encode(inputs))[:16]}"
    folder = Project(dataset.project).cache / "features" / name
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / "lock")
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        click.echo("Waiting for another command that computes the same features ...", err=True)
        held = lock.acquire()
    with held, closing(Cache(folder)) as cache:
        yield cache
