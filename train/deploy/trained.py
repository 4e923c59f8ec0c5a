"""Either kind of run as a PyTorch module with one input and one output, and the card that describes those."""

import re
from typing import NamedTuple

from torch import nn

from curate.errors import InputError
from curate.files import sha256
from train.asca.run import Run
from train.asca.training import load_model
from train.asca.yolo.standalone import Standalone
from train.deploy.card import Card
from train.evaluation.letterbox import STRIDE
from train.runs import RunFolder

SIZES = range(2 * STRIDE, 4096 + 1, STRIDE)
_FIRE_OR_SMOKE = re.compile("fire|flame|smoke", re.IGNORECASE)


class Trained(NamedTuple):
    module: nn.Module
    card: Card  # for a square input
    any_shape: bool  # whether one side of the input may be shorter


def load_trained(run: RunFolder, imgsz: int | None = None, rank: bool = True) -> Trained:
    """At the size that it was trained at, or at `imgsz`. For `rank`, see `Standalone`."""
    return _detector(Run(run.folder), imgsz, rank) if run.task == "detect" else _classifier(run, imgsz)


def _detector(run: Run, imgsz: int | None, rank: bool) -> Trained:
    if imgsz is not None and imgsz not in SIZES:
        raise InputError(f"--imgsz {imgsz} will not do. Give a multiple of {STRIDE} from {SIZES[0]} to {SIZES[-1]}.")
    settings, model = run.settings(), load_model(run.folder)
    module, side = Standalone(model, rank), imgsz or settings.recipe.imgsz
    card = Card(
        task="detect",
        classes=settings.classes,
        alarm_classes=settings.classes,
        height=side,
        width=side,
        output="boxes" if module.ranked else "locations",
        threshold=run.best()[1].threshold,
        max_boxes=settings.recipe.max_det,
        nms_iou=settings.recipe.iou if module.needs_nms else None,
        weights_sha256=sha256(run.best_path.read_bytes()),
    )
    return Trained(module, card, any_shape=not model.square_input)


def _classifier(run: RunFolder, imgsz: int | None) -> Trained:
    from train.wavelet.run import load_classifier  # timm takes seconds to import.

    module = load_classifier(run.folder)
    if imgsz not in (None, module.side):
        raise InputError(f"{run.folder} holds a classifier, which works only at size {module.side}. Leave out --imgsz.")
    card = Card(
        task="classify",
        classes=module.classes,
        alarm_classes=tuple(dict.fromkeys([module.positive, *filter(_FIRE_OR_SMOKE.fullmatch, module.classes)])),
        height=module.side,
        width=module.side,
        output="probabilities",
        weights_sha256=sha256(run.best_path.read_bytes()),
    )
    return Trained(module, card, any_shape=False)
