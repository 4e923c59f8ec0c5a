"""The commands that judge a trained run."""

from pathlib import Path
from typing import Literal

import click

from curate.terminal import Summary, json_option, show
from train.extras import train_extra
from train.options import device_option as device_option


@click.command("eval")
@click.argument("run")
@click.option("--part", type=click.Choice(["val", "test"]), default="val", show_default=True, help="What to score on.")
@click.option("--against", metavar="RUN", help="Compare with this run, on the held-out images that both share.")
@click.option("--skip-seen", is_flag=True, help="Leave out images whose scene the run trained on, and score the rest.")
@device_option
@json_option
def eval_(
    run: str, part: Literal["val", "test"], against: str | None, skip_seen: bool, device: str | None, as_json: bool
) -> None:
    """Score a run on held-out scenes, with 95% intervals.

    RUN is a folder, or a name in runs/. The working threshold is always chosen on val.
    """
    summary: Summary
    with train_extra():
        from train.evaluation.compare import compare
        from train.evaluation.evaluate import evaluate

        if against:
            summary = compare(run, against, part=part, skip_seen=skip_seen, device=device)
        else:
            summary = evaluate(run, part=part, skip_seen=skip_seen, device=device, report=True)
    show(summary, as_json)


@click.command()
@click.argument("run")
@click.argument(
    "images", nargs=-1, required=True, metavar="IMAGE...", type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
@click.option("--against", multiple=True, metavar="RUN", help="Add a row for this run. Can be repeated.")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Where to write.  [default: explain/ in the run's folder]",
)
@device_option
@json_option
def explain(
    run: str, images: tuple[Path, ...], against: tuple[str, ...], out: Path | None, device: str | None, as_json: bool
) -> None:
    """Draw where a run looks for each class, by Grad-CAM."""
    with train_extra():
        from train.evaluation.explain import explain

        summary = explain(run, images, against=against, out=out, device=device)
    show(summary, as_json)


COMMANDS = [eval_, explain]
