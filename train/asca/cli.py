"""The commands that train detectors."""

from pathlib import Path
from typing import Literal, get_args

import click
from msgspec.structs import asdict

from curate.terminal import json_option, show
from train.asca.settings import MODELS, PAPER_RECIPE, Attention, Conv, Loss, Stem, make_variant
from train.extras import train_extra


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


@click.command(epilog="The recipe: " + ", ".join(f"{name}={value}" for name, value in asdict(PAPER_RECIPE).items()))
@click.option(
    "--manifest",
    is_flag=False,
    flag_value=".",
    default=".",
    metavar="[PATH]",
    help="The dataset's manifest.  [default: the project's own]",
)
@click.option(
    "--weights",
    metavar="PATH|none",
    callback=_parse_weights,
    help="Weights to start from.  [default: YOLO26n's, downloaded once]",
)
@click.option("--epochs", type=int, metavar="N", help=f"Passes over the train part.  [default: {PAPER_RECIPE.epochs}]")
@click.option("--imgsz", type=int, metavar="N", help=f"Image size, a multiple of 32.  [default: {PAPER_RECIPE.imgsz}]")
@click.option("--batch", type=int, metavar="N", help=f"Images in a batch.  [default: {PAPER_RECIPE.batch}]")
@click.option(
    "--set",
    "overrides",
    multiple=True,
    metavar="NAME=VALUE",
    callback=_parse_overrides,
    help="Change a value of the recipe below. Can be repeated.",
)
@click.option("--model", type=click.Choice(MODELS), default="asca", show_default=True, help="The network.")
@click.option("--conv", type=click.Choice(get_args(Conv)), help="Replace the model's downsampling convolutions.")
@click.option("--attention", type=click.Choice(get_args(Attention)), help="Replace the attention in its neck.")
@click.option("--loss", type=click.Choice(get_args(Loss)), help="Replace its box loss.")
@click.option(
    "--stem",
    type=click.Choice(get_args(Stem)),
    help="Keep the stock first layer, or replace it too and lose colour.  [default: colour]",
)
@click.option("--name", default="asca", show_default=True, metavar="NAME", help="The run's folder in runs/.")
@click.option(
    "--device",
    metavar="DEVICE",
    help="cpu, mps, a GPU's number, or several under torchrun.  [default: a GPU if there is one]",
)
@click.option(
    "--workers",
    type=click.IntRange(min=0),
    default=8,
    show_default=True,
    metavar="N",
    help="Processes that load images for a CUDA GPU.",
)
@json_option
def asca(
    manifest: str,
    weights: Path | Literal["pretrained"] | None,
    overrides: dict[str, str],
    model: str,
    conv: Conv | None,
    attention: Attention | None,
    loss: Loss | None,
    stem: Stem | None,
    name: str,
    device: str | None,
    workers: int,
    as_json: bool,
    **shortcuts: int | None,
) -> None:
    """Train ASCA-YOLO by the paper's recipe.

    After an interruption, run the same command again to resume.
    """
    given = {key: value for key, value in shortcuts.items() if value is not None}
    parts = {"conv": conv, "attention": attention, "loss": loss, "stem": stem}
    variant = make_variant(model, **{kind: part for kind, part in parts.items() if part})
    with train_extra():
        from train.asca.distributed import IS_LEADER
        from train.asca.training import train_asca

        summary = train_asca(
            manifest=manifest,
            name=name,
            weights=weights,
            overrides=overrides | given,
            variant=variant,
            device=device,
            workers=workers,
        )
    if IS_LEADER:
        show(summary, as_json)


COMMANDS = [asca]
