"""The commands that put a trained run to work."""

import os
import signal
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click

from curate.terminal import json_option, show
from train.deploy.alarms import DEFAULT_PERSIST
from train.extras import train_extra
from train.options import device_option

Command = Callable[..., None]
POSITIVE = click.IntRange(min=1)

imgsz_option = click.option(
    "--imgsz", type=int, metavar="N", help="The long side of a run's input.  [default: as trained]"
)


def _model_options(command: Command) -> Command:
    threads = click.option("--threads", type=POSITIVE, metavar="N", help="Cores to use.  [default: all]")
    return threads(imgsz_option(device_option(json_option(command))))


@click.command()
@click.argument("run")
@click.option(
    "--format",
    type=click.Choice(["onnx", "openvino", "ncnn"]),
    default="onnx",
    show_default=True,
    help="openvino is for Intel processors, and ncnn for ARM boards.",
)
@click.option("--camera", metavar="W:H", help="The shape of its images, such as 4:3 or 1280x720.  [default: 16:9]")
@imgsz_option
@click.option("--int8", is_flag=True, help="Quantise to 8 bits, calibrated on train images.")
@click.option("--bf16", is_flag=True, help="With openvino: compute in 16 bits on processors that can.")
@click.option(
    "--max-loss",
    type=click.FloatRange(0, 1),
    metavar="X",
    help="How far any score may fall.  [default: 0.005; with --int8, 0.02 or a fifth of the score]",
)
@click.option("--out", metavar="PATH", help="A new file or folder.  [default: in the run's export/]")
@json_option
def export(run: str, as_json: bool, **options: Any) -> None:
    """Write a run as a model that needs no torch, checked against PyTorch on val.

    RUN is a folder, or a name in runs/. If the check fails, nothing is written and the status is 1.
    """
    with train_extra():
        from train.deploy.export import export

        summary = export(run, **options)
    show(summary, as_json)
    sys.exit(bool(summary.failed))


@click.command()
@click.argument("model")
@click.argument("source")
@click.option(
    "--out",
    metavar="DIR|FILE.jsonl|-",
    help="A new folder or file, or - for standard output.  [default: in predictions/]",
)
@click.option("--annotate", is_flag=True, help="Also write the images or video with the boxes drawn.")
@click.option("--labels", is_flag=True, help="Also write the images with labels, for `curate ingest`.")
@click.option("--threshold", type=float, metavar="X", help="The lowest confidence.  [default: the model's own]")
@click.option("--tiles", is_flag=True, help="Also examine a large image piece by piece, for small fires.")
@click.option("--tile-size", type=POSITIVE, metavar="N", help="A tile's long side.  [default: the model's]")
@click.option(
    "--persist",
    type=click.IntRange(1, 100_000),
    default=DEFAULT_PERSIST,
    show_default=True,
    metavar="N",
    help="Raise an alarm for a class that is in N of the last 2N frames.",
)
@click.option("--alarm-on", multiple=True, metavar="CLASS", help="Raise alarms only for this class. Can be repeated.")
@click.option("--limit", type=POSITIVE, metavar="N", help="Stop after this many images or frames.")
@_model_options
@click.pass_context
def predict(context: click.Context, /, model: str, source: str, out: str | None, as_json: bool, **options: Any) -> None:
    """Find fire and smoke, and write a JSON line for each image or frame.

    MODEL is an export or a run. SOURCE is an image, a video, a folder, a camera's number or a stream's URL.
    A camera or stream is watched until Ctrl-C.
    """
    if out == "-" and as_json:
        raise click.UsageError("--out - and --json both need standard output. Leave one out.")
    # FFmpeg and OpenCV would repeat our errors, with a stream's password in them.
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    # A service is stopped by this signal, and its video must be finished as after Ctrl-C.
    context.call_on_close(
        partial(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, signal.default_int_handler))
    )
    place = sys.stdout.buffer if out == "-" else out
    with train_extra():
        from train.deploy.predict import predict

        summary = predict(model, source, out=place, on_event=lambda event: click.echo(str(event), err=True), **options)
        if out == "-":
            return show(summary, as_json)  # Here, that goes to standard error.
    return show(summary, as_json)


@click.command()
@click.argument("model")
@click.argument("source", required=False, type=click.Path(exists=True, path_type=Path))
@click.option(
    "--images", type=click.IntRange(1, 100_000), default=200, show_default=True, metavar="N", help="How many to time."
)
@_model_options
def bench(model: str, source: Path | None, as_json: bool, **options: Any) -> None:
    """Measure latency, FPS and peak memory on this machine.

    MODEL is an export or a run. SOURCE is an image or a folder; without it, drawn 1280 x 720 JPEGs are used.
    """
    with train_extra():
        from train.deploy.bench import bench

        summary = bench(model, source, **options)
    show(summary, as_json)


COMMANDS = [export, predict, bench]
