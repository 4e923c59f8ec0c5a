"""The commands that judge a trained run."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from curate.terminal import Summary, json_option, show
from train.extras import train_extra
from train.options import device_option as device_option

Judge = Callable[..., Summary]


def _judges(task: str) -> tuple[Judge, Judge]:
    """The functions that score one run of that task, and that compare two."""
    if task == "classify":
        from train.wavelet import evaluation

        return evaluation.evaluate, evaluation.compare
    from train.evaluation import compare, evaluate

    return evaluate.evaluate, compare.compare


@click.command("eval")
@click.argument("run")
@click.option(
    "--part",
    type=click.Choice(["val", "test"]),
    help="What to score on.  [default: val; for a classifier, test if val is empty]",
)
@click.option("--against", metavar="RUN", help="Compare with this run, on the held-out images that both share.")
@click.option("--skip-seen", is_flag=True, help="Leave out images whose scene the run trained on, and score the rest.")
@device_option
@json_option
def eval_(run: str, part: str | None, against: str | None, as_json: bool, **options: Any) -> None:
    """Score a run on held-out scenes, with 95% intervals.

    RUN is a folder, or a name in runs/. A detector's working threshold is always chosen on val.
    """
    from train.runs import find_run

    if part:
        options["part"] = part
    with train_extra():
        evaluate, compare = _judges(find_run(run, ".").task)
        summary = compare(run, against, **options) if against else evaluate(run, report=True, **options)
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
