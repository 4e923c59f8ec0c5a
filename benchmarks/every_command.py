"""Times each command as a process, and its Python function, on inputs of several kinds.

    python -m benchmarks.every_command curate|train [INPUT...]

The two get a project each, so both start from an empty cache. The function's time leaves out imports.
"""

import argparse
import pkgutil
import shlex
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import chdir, redirect_stdout
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import curate
from benchmarks.inputs import INPUTS
from benchmarks.processes import run_python
from curate.phrases import table

Step = tuple[str, str, Callable[[], object]]  # a command, its arguments, and the same as a call


def call(function: str, *arguments: object, **options: object) -> Callable[[], object]:
    return partial(pkgutil.resolve_name(function), *arguments, **options)


def curate_steps(source: Path) -> Iterator[Step]:
    yield (
        "ingest",
        f"'{source}' --missing-labels background",
        call("curate:ingest", source, missing_labels="background"),
    )
    yield "dedupe", "", call("curate:dedupe")
    yield "dedupe --write-queue", "queue.csv", call("curate:write_queue", "queue.csv")
    yield from ((command, "", call(f"curate:{command}")) for command in ("split", "status", "verify", "adopt"))
    yield "report", "", call("curate:write_report")
    yield "export", "--format coco out", call("curate:export", "out", "coco")
    pair = [curate.read_manifest().part(part)[0].path for part in ("train", "val")]
    yield from ((command, shlex.join(pair), call(f"curate:{command}", *pair)) for command in ("why", "cut"))
    yield "audit", "dataset", call("curate:audit", "dataset", page="audit.html")
    yield "demo", "drawn", call("curate:draw_demo", "drawn")


def train_steps(source: Path) -> Iterator[Step]:
    curate.ingest(source, missing_labels="background")
    curate.split()
    brief = "--weights none --epochs 1 --imgsz 128 --batch 16"
    recipe = {"weights": None, "overrides": {"epochs": 1, "imgsz": 128, "batch": 16}}
    yield "asca", brief, call("train.asca.training:train_asca", **recipe)
    yield "ablate", f"asca --seeds 0 {brief}", call("train.asca.ablation:ablate", ["asca"], seeds=[0], **recipe)
    yield "eval", "asca", call("train.evaluation.evaluate:evaluate", "asca", report=True)
    image = curate.read_manifest().part("val")[0].path
    yield "explain", f"asca {image}", call("train.evaluation.explain:explain", "asca", [image])
    yield "export", "asca --out model.onnx", call("train.deploy.export:export", "asca", out="model.onnx")
    yield "predict", "model.onnx dataset/images", call("train.deploy.predict:predict", "model.onnx", "dataset/images")
    yield "bench", "model.onnx", call("train.deploy.bench:bench", "model.onnx")
    fast = {"backbone": "mobilenet"}
    yield "wavelet", "--backbone mobilenet", call("train.wavelet.training:train_wavelet", overrides=fast)
    tables = call("train.wavelet.tables:fill_tables", backbones=["mobilenet"], wavelets=["db4"])
    yield "wavelet-tables", "--backbone mobilenet --wavelet db4", tables


def measure(program: str, source: Path, folder: Path) -> dict[str, str]:
    steps = {"curate": curate_steps, "train": train_steps}[program]
    seconds: dict[str, list[float]] = {}
    for through in ("command", "function"):
        (folder / through).mkdir()
        with chdir(folder / through), redirect_stdout(sys.stderr):
            for command, arguments, function in steps(source):
                start = time.perf_counter()
                if through == "command":
                    run_python(Path(sys.executable).with_name(program), *shlex.split(f"{command} {arguments}"))
                else:
                    function()
                seconds.setdefault(command, []).append(time.perf_counter() - start)
    return {command: "{:.1f}, {:.1f}".format(*times) for command, times in seconds.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", choices=["curate", "train"])
    parser.add_argument("inputs", nargs="*", default=list(INPUTS), help=", ".join(INPUTS))
    arguments, columns = parser.parse_args(), {}
    for name in arguments.inputs:
        with TemporaryDirectory() as scratch:
            columns[name] = measure(arguments.program, INPUTS[name](Path(scratch)), Path(scratch))
    rows = [[command, *(column[command] for column in columns.values())] for command in columns[name]]
    print("Seconds: the command, the function", *table([["", *columns], *rows]), sep="\n")
