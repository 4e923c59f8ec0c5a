"""The commands that train detectors."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, get_args

import click
from msgspec.structs import asdict

from curate.terminal import json_option, show
from train.asca.settings import MODELS, PAPER_RECIPE, PARTS, TABLES, Attention, Conv, Loss, Start, Stem, make_variant
from train.extras import train_extra
from train.options import device_option, manifest_option

RECIPE_HELP = "The recipe: " + ", ".join(f"{name}={value}" for name, value in asdict(PAPER_RECIPE).items())


def _parse_weights(_context: click.Context, _option: click.Parameter, text: str | None) -> Path | str | None:
    if text is None:
        return "pretrained"
    if text.lower() == "none":
        return None
    if not Path(text).is_file():
        raise click.BadParameter(f"{text} is not a file. Give the path of a .pt or .safetensors file, or none.")
    return Path(text)


def _parse_overrides(_context: click.Context, _option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    for pair in pairs:
        if "=" not in pair:
            raise click.BadParameter(f"{pair!r} has no value. Write NAME=VALUE, such as lr0=0.005.")
    return dict(pair.split("=", 1) for pair in pairs)


def _parse_seeds(_context: click.Context, _option: click.Parameter, text: str) -> list[int]:
    try:
        return [int(seed) for seed in text.split(",")]
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a list of whole numbers, such as 0,1,2.") from None


def _training_options(command: Callable[..., None]) -> Callable[..., None]:
    """The options that both commands share. Those that name a value of the recipe arrive within `overrides`."""

    @click.option(
        "--weights",
        metavar="PATH|none",
        callback=_parse_weights,
        help="Weights to start from.  [default: the network's COCO weights, downloaded once]",
    )
    @click.option("--epochs", type=int, metavar="N", help=f"Passes over train.  [default: {PAPER_RECIPE.epochs}]")
    @click.option("--imgsz", type=int, metavar="N", help=f"A multiple of 32.  [default: {PAPER_RECIPE.imgsz}]")
    @click.option("--batch", type=int, metavar="N", help=f"Images in a batch.  [default: {PAPER_RECIPE.batch}]")
    @click.option(
        "--set",
        "overrides",
        multiple=True,
        metavar="NAME=VALUE",
        callback=_parse_overrides,
        help="Change a value of the recipe below. Can be repeated.",
    )
    @device_option
    @click.option(
        "--workers",
        type=click.IntRange(min=0),
        default=8,
        show_default=True,
        metavar="N",
        help="Processes that load images for a CUDA GPU.",
    )
    @wraps(command)
    def with_overrides(overrides: dict[str, str], **options: Any) -> None:
        shortcuts = {name: options.pop(name) for name in ("epochs", "imgsz", "batch")}
        given = {name: value for name, value in shortcuts.items() if value is not None}
        command(overrides=overrides | given, **options)

    return with_overrides


@click.command(epilog=RECIPE_HELP)
@manifest_option
@click.option("--name", default="asca", show_default=True, metavar="NAME", help="The run's folder in runs/.")
@click.option("--model", type=click.Choice(MODELS), default="asca", show_default=True, help="The network.")
@click.option("--conv", type=click.Choice(get_args(Conv)), help="Replace the model's downsampling convolutions.")
@click.option("--attention", type=click.Choice(get_args(Attention)), help="Replace the attention in its neck.")
@click.option("--loss", type=click.Choice(get_args(Loss)), help="Replace its box loss.")
@click.option(
    "--stem",
    type=click.Choice(get_args(Stem)),
    help="Keep the stock first layer, or replace it too and lose colour.  [default: colour]",
)
@click.option(
    "--start",
    type=click.Choice(get_args(Start)),
    help="Fit the new convolutions to the stock ones first; distilled also learns from them.  [default: random]",
)
@_training_options
@json_option
def asca(model: str, as_json: bool, **options: Any) -> None:
    """Train ASCA-YOLO, or a rival, by the paper's recipe.

    After an interruption, run the same command again to resume.
    """
    parts = {kind: part for kind in PARTS if (part := options.pop(kind))}
    variant = make_variant(model, **parts)
    with train_extra():
        from train.asca.distributed import IS_LEADER
        from train.asca.training import train_asca

        summary = train_asca(variant=variant, **options)
    if IS_LEADER:
        show(summary, as_json)


@click.command(epilog=RECIPE_HELP)
@click.argument("variants", nargs=-1, metavar="[VARIANT]...")
@click.option("--table", type=click.Choice(list(TABLES)), help="Take the variants from the paper.  [default: 5]")
@click.option(
    "--seeds", default="0,1,2", show_default=True, metavar="N,...", callback=_parse_seeds, help="One run each."
)
@click.option("--part", type=click.Choice(["val", "test"]), default="val", show_default=True, help="The part to score.")
@click.option("--name", default="ablation", show_default=True, metavar="NAME", help="Begins each name in runs/.")
@_training_options
@json_option
def ablate(as_json: bool, **options: Any) -> None:
    """Train and tabulate variants under one recipe, over several seeds.

    A VARIANT is a model and the parts that replace its own, such as yolo11n, asca+literal or yolo26n+dwconv+cbam.
    Each is compared with the first. After an interruption, run the same command again to resume.
    """
    with train_extra():
        from train.asca import ablation

        summary = ablation.ablate(**options)
    show(summary, as_json)


COMMANDS = [asca, ablate]
