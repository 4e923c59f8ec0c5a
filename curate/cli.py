"""The `curate` program. Each command parses its options and calls one function of `curate`."""

import sys
from functools import partial
from pathlib import Path
from typing import Any

import click

import curate
from curate.terminal import Program, json_option, project_option, show

PATH = click.Path(path_type=Path)


def _parse_classes(_context: click.Context, _option: click.Parameter, text: str | None) -> list[str] | None:
    return None if text is None else [name.strip() for name in text.split(",")]


def _parse_map(_context: click.Context, _option: click.Parameter, entries: tuple[str, ...]) -> dict[str, str]:
    mapping: dict[str, str] = {}
    for entry in entries:
        old, _, new = (side.strip() for side in entry.rpartition("="))
        if not (old and new):
            raise click.BadParameter(f"{entry!r} is not OLD=NEW, such as api=fire.")
        if mapping.setdefault(old, new) != new:
            raise click.BadParameter(f"{old!r} is mapped to both {mapping[old]} and {new}.")
    return mapping


def _join_cluster(context: click.Context, _option: click.Parameter, address: str | None) -> None:
    if address is not None:
        context.with_resource(curate.use_cluster(address))


scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", callback=_join_cluster, expose_value=False, help="Work on this Dask cluster."
)


@click.group(cls=Program)
@click.version_option(package_name="wildfire-curate")
@project_option
def main() -> None:
    """Merge fire and smoke datasets into one, split so that no scene is in two parts."""


@main.command()
@click.argument("sources", nargs=-1, type=PATH, metavar="[SOURCE]...")
@click.option("--classes", callback=_parse_classes, metavar="A,B", help="The project's classes. [default: fire,smoke]")
@click.option("--map", "class_map", multiple=True, callback=_parse_map, metavar="OLD=NEW", help="Rename a class.")
@click.option("--drop-class", "drop_classes", multiple=True, metavar="NAME", help="Leave a class out.")
@click.option(
    "--missing-labels",
    type=click.Choice(["hold", "background"]),
    help="What an image without a label file is. [default: hold]",
)
@click.option("--background", multiple=True, metavar="FOLDER", help="A folder of the source that shows no objects.")
@click.option("--fps", type=float, help="Frames to take from each second of video. [default: 1]")
@click.option("--scene-table", type=PATH, metavar="CSV", help="A table with the columns file and scene.")
@click.option("--scene-pattern", metavar="REGEX", help="Finds the scene in a file's path.")
@click.option("--min-side", type=int, metavar="PIXELS", help="Drop smaller images. [default: 32]")
@scheduler_option
@json_option
def ingest(as_json: bool, **options: Any) -> None:
    """Add folders, zips or videos, or read the recorded ones again."""
    show(curate.ingest(**options), as_json)


@main.command()
@click.option("--distance", type=int, help="The largest pHash distance of a candidate pair. [default: 6]")
@click.option("--review", is_flag=True, help="Judge look-alikes and other doubts in the browser.")
@click.option("--port", type=click.IntRange(0, 65535), help="The review page's port. [default: any free one]")
@click.option("--no-browser", is_flag=True, help="Only print the review page's address.")
@click.option("--write-queue", type=PATH, metavar="CSV", help="Write what awaits review to a table.")
@click.option("--read-verdicts", type=PATH, metavar="CSV", help="Take in that table, filled in.")
@scheduler_option
@json_option
def dedupe(
    distance: int | None,
    review: bool,
    port: int | None,
    no_browser: bool,
    write_queue: Path | None,
    read_verdicts: Path | None,
    as_json: bool,
) -> None:
    """Drop copies, and queue look-alikes for review."""
    if sum(map(bool, (review, write_queue, read_verdicts))) > 1:
        raise click.UsageError("Give only one of --review, --write-queue and --read-verdicts.")
    if not review and (port is not None or no_browser):
        raise click.UsageError("--port and --no-browser go with --review.")
    if review:
        say = partial(click.echo, err=as_json)
        show(curate.serve_review(distance=distance, port=port or 0, browser=not no_browser, say=say), as_json)
    elif write_queue:
        show(curate.write_queue(write_queue, distance=distance), as_json)
    elif read_verdicts:
        show(curate.read_verdicts(read_verdicts, distance=distance), as_json)
    else:
        show(curate.dedupe(distance=distance), as_json)


@main.command()
@click.option("--ratio", metavar="TRAIN:VAL:TEST", help="[default: 7:2:1]")
@click.option("--seed", type=int, help="[default: 0]")
@click.option("--fresh", is_flag=True, help="Start over, ignoring the parts that images had.")
@click.option("--resize", type=int, metavar="SIDE", help="Letterbox to a square; 0 for none.")
@click.option("--max-per-group", type=int, metavar="N", help="Thin larger groups evenly; 0 for no limit.")
@click.option(
    "--method",
    type=click.Choice(["groups", "published", "random"]),
    default="groups",
    help="The last two leak, and are for comparison. [default: groups]",
)
@scheduler_option
@json_option
def split(as_json: bool, **options: Any) -> None:
    """Find the scenes, deal them whole to the parts, and write dataset/."""
    show(curate.split(**options), as_json)


@main.command()
@json_option
def status(as_json: bool) -> None:
    """Show the split, whether it is current, and what awaits review."""
    show(curate.status(), as_json)


@main.command()
@click.option("--page", type=PATH, default="report.html", show_default=True, help="Where to write it.")
@json_option
def report(page: Path, as_json: bool) -> None:
    """Describe the dataset in one HTML file."""
    show(curate.write_report(page), as_json)


@main.command()
@click.argument("dataset", type=PATH)
@click.option("--page", type=PATH, default="audit.html", show_default=True, help="Where to show the leaks.")
@scheduler_option
@json_option
def audit(dataset: Path, page: Path, as_json: bool) -> None:
    """Find the leaks in a dataset that is already split. Exits 1 if there are any."""
    summary = curate.audit(dataset, page=page)
    show(summary, as_json)
    sys.exit(1 if summary.leaking else 0)


@main.command()
@click.argument("first", metavar="A")
@click.argument("second", metavar="B")
@json_option
def why(first: str, second: str, as_json: bool) -> None:
    """Show the chain of links between two images."""
    show(curate.why(first, second), as_json)


@main.command()
@click.argument("first", metavar="A")
@click.argument("second", metavar="B")
@json_option
def cut(first: str, second: str, as_json: bool) -> None:
    """Record that two images are not of one scene."""
    show(curate.cut(first, second), as_json)


@main.command()
@json_option
def verify(as_json: bool) -> None:
    """Check dataset/ against the manifest. Exits 1 on a difference."""
    summary = curate.verify()
    show(summary, as_json)
    sys.exit(0 if summary.ok else 1)


@main.command()
@json_option
def adopt(as_json: bool) -> None:
    """Take in the labels that were edited in dataset/."""
    show(curate.adopt(), as_json)


@main.command()
@click.argument("folder", type=PATH, metavar="DIR")
@click.option("--format", type=click.Choice(["coco", "voc"]), required=True)
@json_option
def export(as_json: bool, **options: Any) -> None:
    """Write the split as COCO or Pascal VOC."""
    show(curate.export(**options), as_json)


@main.command()
@click.argument("folder", type=PATH, metavar="DIR")
@json_option
def demo(folder: Path, as_json: bool) -> None:
    """Draw a small dataset to try the commands on."""
    show(curate.draw_demo(folder), as_json)
