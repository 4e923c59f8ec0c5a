"""What a user can choose about a classifier. The defaults are the paper's best method."""

from collections.abc import Mapping
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from curate.errors import InputError

Wavelet = Literal["db4", "sym8", "bior1.5", "rbio3.5", "none"]
BackboneName = Literal["inceptionv3", "mobilenet", "alexnet"]
Reduction = Literal["mds", "pca", "lda", "none"]
Classifier = Literal["svm", "knn", "tree"]
Optimizer = Literal["sgdm", "adam", "rmsprop"]
Folding = Literal["groups", "random"]
Count = Annotated[int, Meta(ge=1)]
Positive = Annotated[float, Meta(gt=0, le=1e6)]

FOLDS = 10
FOLDINGS: dict[Folding, str] = {"groups": "by groups", "random": "at random"}
INPUT_SIDES: dict[BackboneName, int] = {"inceptionv3": 299, "mobilenet": 224, "alexnet": 224}
SMALLEST_SIDES: dict[BackboneName, int] = {"inceptionv3": 75, "mobilenet": 32, "alexnet": 63}
LEARNING_RATES: dict[Optimizer, float] = {"sgdm": 1e-3, "adam": 1e-4, "rmsprop": 1e-5}


class Recipe(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    wavelet: Wavelet = "db4"
    backbone: BackboneName = "inceptionv3"
    reduction: Reduction = "mds"
    classifier: Classifier = "svm"
    fine_tune: Optimizer | None = None

    imgsz: Annotated[int, Meta(ge=32, le=2048)] = 254  # FLAME's frames pass unchanged.
    band_size: Annotated[int, Meta(le=1024)] | None = None
    dimensions: Count = 256
    cost: Positive = 3.0
    neighbours: Count = 5

    epochs: Count = 5
    batch: Annotated[int, Meta(ge=2)] = 8
    lr: Positive | None = None
    seed: Annotated[int, Meta(ge=0, lt=2**31)] = 0

    def __post_init__(self) -> None:
        if self.band_side < SMALLEST_SIDES[self.backbone]:
            raise ValueError(f"{self.backbone} needs a band_size of at least {SMALLEST_SIDES[self.backbone]}")

    @property
    def band_side(self) -> int:
        """The side at which the backbone sees a sub-band."""
        return INPUT_SIDES[self.backbone] if self.band_size is None else self.band_size

    @property
    def title(self) -> str:
        tuned = f" fine-tuned with {self.fine_tune}" if self.fine_tune else ""
        stages = ["no wavelet" if self.wavelet == "none" else self.wavelet, self.backbone + tuned]
        return ", ".join([*stages, "no reduction" if self.reduction == "none" else self.reduction, self.classifier])

    @property
    def run_name(self) -> str:
        """`wavelet`, then what differs from the default, so that trying another setting needs no new name."""
        changes = {name: value for name, value in msgspec.structs.asdict(self).items() if value != getattr(PAPER, name)}
        words = [
            value if isinstance(value, str) and value != "none" else f"{name}={value}"
            for name, value in changes.items()
        ]
        return "-".join(["wavelet", *words])


PAPER = Recipe()


def make_recipe(values: Mapping[str, object]) -> Recipe:
    """The paper's method with some values replaced. They are checked, and may be given as text."""
    try:
        return msgspec.convert(values, Recipe, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"The recipe is not valid: {error}. `train wavelet --help` lists its values.") from error
