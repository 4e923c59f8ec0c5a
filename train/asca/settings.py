"""What a user can choose about a run: the network and the training recipe."""

from collections.abc import Mapping
from typing import Annotated, Literal, get_args

import msgspec
from msgspec import Meta, Struct

from curate.errors import InputError

Count = Annotated[int, Meta(ge=1)]
Fraction = Annotated[float, Meta(ge=0, le=1)]
Momentum = Annotated[float, Meta(gt=0, lt=1)]
Degrees = Annotated[float, Meta(ge=0, le=180)]
Network = Literal["yolo26n", "yolov5n", "yolov8n", "yolov10n", "yolo11n", "yolo12n", "rtdetr-l"]
Conv = Literal["fwamsconv", "stock", "dwconv", "ghostconv", "pconv"]
Attention = Literal["fwscsattention", "stock", "cbam", "dsa"]
Loss = Literal["fwasiou", "stock", "sdiou", "siou", "wiou", "mpdiou"]
Stem = Literal["colour", "literal"]
Start = Literal["random", "fitted", "distilled"]

PARTS = {"conv": Conv, "attention": Attention, "loss": Loss, "stem": Stem, "start": Start}
MODELS = ("asca", *get_args(Network))

_TABLE_5 = (
    "fwamsconv",
    "fwscsattention",
    "fwasiou",
    "fwamsconv+fwscsattention",
    "fwamsconv+fwasiou",
    "fwscsattention+fwasiou",
)
# The paper's comparisons. Each begins with its baseline.
TABLES = {
    2: ("yolo26n", *(f"yolo26n+{conv}" for conv in ("dwconv", "ghostconv", "pconv", "fwamsconv"))),
    3: ("yolo26n", "yolo26n+cbam", "yolo26n+dsa", "yolo26n+fwscsattention"),
    4: ("yolo26n", *(f"yolo26n+{loss}" for loss in ("sdiou", "siou", "wiou", "mpdiou", "fwasiou"))),
    5: ("yolo26n", *(f"yolo26n+{parts}" for parts in _TABLE_5), "asca"),
    6: (*get_args(Network), "asca"),
}


class Variant(Struct, frozen=True, forbid_unknown_fields=True):
    """A network and the names of its parts. A `stock` part is the network's own.

    The `colour` stem keeps YOLO26's first layer. The `literal` one replaces that layer too, as the paper's
    words imply, and FWAMSConv then squeezes red, green and blue into one channel.

    The new convolutions `start` at random, as in the paper, or fitted to the layers that they replace. A
    `distilled` network is fitted too, and then trains with the stock one as its teacher.
    """

    conv: Conv = "fwamsconv"
    attention: Attention = "fwscsattention"
    loss: Loss = "fwasiou"
    stem: Stem = "colour"
    start: Start = "random"
    network: Network = "yolo26n"

    def __post_init__(self) -> None:
        if self.network != "yolo26n" and self._changes:
            raise ValueError(f"only yolo26n takes other parts, and {self.network} trains as it is")
        if self._options and self.conv == "stock":
            raise ValueError(f"{self._options[0]} needs a conv other than the stock one")

    @property
    def name(self) -> str:
        """Such as asca, yolo11n or yolo26n+dwconv+cbam. `parse_variant` reads it."""
        parts = ["asca"] if self._changes == DEFAULT_VARIANT._changes else [self.network, *self._changes]
        return "+".join(parts + self._options)

    @property
    def _changes(self) -> list[str]:
        return [part for part in (self.conv, self.attention, self.loss) if part != "stock"]

    @property
    def _options(self) -> list[str]:
        return [option for option in (self.stem, self.start) if option not in ("colour", "random")]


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


def make_variant(model: str = "asca", **parts: str) -> Variant:
    """One of `MODELS`, with some of its parts replaced."""
    stock = {} if model == "asca" else {"network": model, "conv": "stock", "attention": "stock", "loss": "stock"}
    try:
        return msgspec.convert(stock | parts, Variant)
    except msgspec.ValidationError as error:
        raise InputError(f"The model is not valid: {error}. `train asca --help` lists the choices.") from error


def parse_variant(name: str) -> Variant:
    """A model and the parts that replace its own, joined by +, such as yolo26n+dwconv+cbam."""
    kind_of = {part: kind for kind, choices in PARTS.items() for part in get_args(choices) if part != "stock"}
    model, *parts = name.split("+")
    chosen = {kind_of[part]: part for part in parts if part in kind_of}
    if model not in MODELS or len(chosen) < len(parts):
        raise InputError(
            f"{name!r} names no variant. Give one of {', '.join(MODELS)}, "
            f"then with + at most one part of each kind: {', '.join(kind_of)}."
        )
    return make_variant(model, **chosen)


def make_recipe(overrides: Mapping[str, object]) -> Recipe:
    """The paper's recipe with some values replaced. They are checked, and may be given as text."""
    try:
        return msgspec.convert(overrides, Recipe, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"The recipe is not valid: {error}. `train asca --help` lists its values.") from error
