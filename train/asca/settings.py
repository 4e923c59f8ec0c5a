"""What a user can choose about a run: the network and the training recipe."""

from collections.abc import Mapping
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from curate.errors import InputError

Count = Annotated[int, Meta(ge=1)]
Fraction = Annotated[float, Meta(ge=0, le=1)]
Momentum = Annotated[float, Meta(gt=0, lt=1)]
Degrees = Annotated[float, Meta(ge=0, le=180)]
Stem = Literal["colour", "literal"]


class Variant(Struct, frozen=True, forbid_unknown_fields=True):
    """The network, as the names of its parts.

    The `colour` stem keeps YOLO26's first layer. The `literal` one replaces that layer too, as the paper's
    words imply, which squeezes red, green and blue into one channel.
    """

    conv: Literal["fwamsconv"] = "fwamsconv"
    attention: Literal["fwscsattention"] = "fwscsattention"
    loss: Literal["fwasiou"] = "fwasiou"
    stem: Stem = "colour"


class Recipe(Struct, frozen=True, forbid_unknown_fields=True):
    """Section 3.2 of the paper, under Ultralytics' names."""

    epochs: Count = 100
    imgsz: Annotated[int, Meta(ge=64, multiple_of=32)] = 640
    batch: Count = 4
    nbs: Count = 64  # Images per optimizer step. The paper is silent, so this is Ultralytics' default.

    optimizer: Literal["MuSGD", "SGD", "Adam", "AdamW"] = "MuSGD"
    lr0: Fraction = 0.01
    lrf: Fraction = 0.01
    momentum: Momentum = 0.937
    weight_decay: Fraction = 0.0005
    warmup_epochs: Annotated[float, Meta(ge=0)] = 3.0
    warmup_momentum: Fraction = 0.8
    warmup_bias_lr: Fraction = 0.1
    cos_lr: bool = False

    hsv_h: Fraction = 0.015
    hsv_s: Fraction = 0.7
    hsv_v: Fraction = 0.4
    translate: Fraction = 0.1
    scale: Fraction = 0.5
    fliplr: Fraction = 0.5
    mosaic: Fraction = 1.0
    close_mosaic: Annotated[int, Meta(ge=0)] = 10
    mixup: Fraction = 0.0
    cutmix: Fraction = 0.0
    copy_paste: Fraction = 0.0
    flipud: Fraction = 0.0
    degrees: Degrees = 0.0
    shear: Degrees = 0.0
    perspective: Fraction = 0.0

    seed: Annotated[int, Meta(ge=0, lt=2**31)] = 0
    deterministic: bool = True
    amp: bool = False
    iou: Fraction = 0.7
    max_det: Count = 300


DEFAULT_VARIANT = Variant()
PAPER_RECIPE = Recipe()


def make_recipe(overrides: Mapping[str, object]) -> Recipe:
    """The paper's recipe with some values replaced. They are checked, and may be given as text."""
    try:
        return msgspec.convert(overrides, Recipe, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"The recipe is not valid: {error}. `train asca --help` lists its values.") from error
