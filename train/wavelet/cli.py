"""The commands that train classifiers."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, get_args

import click

from curate.terminal import json_option, show
from train.extras import train_extra
from train.options import device_option, manifest_option
from train.wavelet.settings import (
    FOLDS,
    INPUT_SIDES,
    LEARNING_RATES,
    PAPER,
    BackboneName,
    Classifier,
    Optimizer,
    Reduction,
    Wavelet,
)

Command = Callable[..., None]
CV_CHOICES = {"groups": ["groups"], "random": ["random"], "both": ["groups", "random"], "none": []}


def _listed(defaults: dict[Any, Any]) -> str:
    return "[default: " + ", ".join(f"{name} {value}" for name, value in defaults.items()) + "]"


def _value(name: str, kind: Any, text: str) -> Callable[[Command], Command]:
    """An option for the recipe's value of that name."""
    default = getattr(PAPER, name)
    return click.option(f"--{name.replace('_', '-')}", type=kind, default=default, show_default=True, help=text)


def _shared_options(command: Command) -> Command:
    """The options of both commands. Those that name a value of the recipe arrive within `overrides`."""

    @manifest_option
    @click.option(
        "--weights",
        type=click.Path(exists=True, path_type=Path),
        help="A file or folder with the backbone's weights.  [default: ImageNet's, downloaded once]",
    )
    @click.option(
        "--positive", metavar="CLASS", help="The class that precision, sensitivity and F1 are of.  [default: fire]"
    )
    @click.option(
        "--part", type=click.Choice(["val", "test"]), help="What to score on.  [default: val, or test if val is empty]"
    )
    @click.option(
        "--cv", type=click.Choice(list(CV_CHOICES)), help="How to fold train for cross-validation.  [default: groups]"
    )
    @click.option("--folds", type=int, default=FOLDS, show_default=True, help="How many folds.")
    @_value("imgsz", int, "The side to which images are stretched before the transform.")
    @_value("band_size", int, f"The side at which the backbone sees a band.  {_listed(INPUT_SIDES)}")
    @_value("dimensions", int, "How many the reduction keeps.")
    @_value("cost", float, "The SVM's C.")
    @_value("neighbours", int, "The k of kNN.")
    @_value("epochs", int, "Passes of fine-tuning.")
    @_value("batch", int, "Images in a step of fine-tuning.")
    @_value("lr", float, f"The learning rate of fine-tuning.  {_listed(LEARNING_RATES)}")
    @_value("seed", int, "For the landmarks, the folds and the order of batches.")
    @device_option
    @json_option
    @wraps(command)
    def with_overrides(cv: str | None, **options: Any) -> None:
        overrides = {name: options.pop(name) for name in PAPER.__struct_fields__ if name in options}
        command(overrides=overrides, cv=CV_CHOICES[cv] if cv else None, **options)

    return with_overrides


@click.command()
@_value("wavelet", click.Choice(get_args(Wavelet)), "With none, the backbone sees the plain image.")
@_value("backbone", click.Choice(get_args(BackboneName)), "mobilenet is many times faster.")
@_value("reduction", click.Choice(get_args(Reduction)), "How the joined features are reduced.")
@_value("classifier", click.Choice(get_args(Classifier)), "What decides.")
@_value("fine_tune", click.Choice(get_args(Optimizer)), "First train the backbone, with this optimizer.")
@click.option("--name", metavar="NAME", help="The run's folder in runs/.  [default: wavelet, and what differs from it]")
@_shared_options
def wavelet(as_json: bool, **options: Any) -> None:
    """Train a fire / no-fire classifier on wavelet sub-bands.

    It learns class folders, or in a dataset of boxes, whether an image has any. It needs no GPU.
    """
    with train_extra():
        from train.wavelet.training import train_wavelet

        summary = train_wavelet(**options)
    show(summary, as_json)


def _axis(flag: str, name: str, kind: Any, text: str) -> Callable[[Command], Command]:
    return click.option(flag, name, type=click.Choice(get_args(kind)), multiple=True, help=f"{text} Can be repeated.")


@click.command("wavelet-tables")
@_axis("--wavelet", "wavelets", Wavelet, "Only this one, and the plain image.")
@_axis("--backbone", "backbones", BackboneName, "Only this one.")
@_value("reduction", click.Choice(get_args(Reduction)), "That of Tables 3 and 6.")
@_axis("--classifier", "classifiers", Classifier, "Only this one.")
@_axis("--fine-tune", "optimizers", Optimizer, "Add this optimizer to Table 6.")
@click.option("--name", default="wavelet-tables", show_default=True, metavar="NAME", help="Of the files in runs/.")
@_shared_options
def wavelet_tables(as_json: bool, **options: Any) -> None:
    """Compare wavelets, backbones, classifiers and reductions.

    These are the paper's Tables 3 and 5, and the same backbones on the plain image. Features are computed once and
    cached, so after an interruption, run the same command again.
    """
    with train_extra():
        from train.wavelet.tables import fill_tables

        tables = fill_tables(**options)
    show(tables, as_json)


COMMANDS = [wavelet, wavelet_tables]
