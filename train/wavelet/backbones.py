"""The pretrained networks that describe a sub-band, and where their weights come from."""

import pickle
from collections.abc import Callable
from functools import partial
from http.client import HTTPException
from pathlib import Path
from typing import NamedTuple

import safetensors.torch
import timm
import torch
import torchvision
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from safetensors import SafetensorError
from torch import Tensor, nn

from curate.errors import InputError
from curate.files import StrPath, sha256
from train.tensors import Tensors
from train.wavelet.settings import BackboneName

HUB_FILE = "model.safetensors"
IMAGENET_LEVELS = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Architecture(NamedTuple):
    build: Callable[[], nn.Module]  # without its ImageNet classifier
    width: int  # of that classifier's input
    levels: tuple[tuple[float, ...], tuple[float, ...]]  # the mean and deviation that it expects to be taken out
    origin: str  # a repository of the Hugging Face Hub, or a URL


def _alexnet() -> nn.Module:
    network: nn.Module = torchvision.models.alexnet()
    network.get_submodule("classifier").set_submodule("6", nn.Identity())
    return network


ARCHITECTURES: dict[BackboneName, Architecture] = {
    "inceptionv3": Architecture(
        partial(timm.create_model, "inception_v3", num_classes=0),
        2048,
        ((0.5, 0.5, 0.5), (0.5, 0.5, 0.5)),
        "timm/inception_v3.tv_in1k",
    ),
    "mobilenet": Architecture(
        partial(timm.create_model, "mobilenetv2_100", num_classes=0),
        1280,
        IMAGENET_LEVELS,
        "timm/mobilenetv2_100.ra_in1k",
    ),
    "alexnet": Architecture(_alexnet, 4096, IMAGENET_LEVELS, torchvision.models.AlexNet_Weights.IMAGENET1K_V1.url),
}


class Backbone(nn.Module):
    """It cannot be built without weights, so none is ever random. Raises `RuntimeError` if they do not fill it."""

    def __init__(self, name: BackboneName, weights: Tensors) -> None:
        super().__init__()
        architecture = ARCHITECTURES[name]
        self.width = architecture.width
        self.mean, self.deviation = (
            nn.Buffer(torch.tensor(levels).view(3, 1, 1), persistent=False) for levels in architecture.levels
        )
        with torch.device("meta"):
            self.network = architecture.build()
        wanted = self.network.state_dict()
        self.network.load_state_dict(
            {key: weights[key].to(wanted[key].dtype) for key in wanted if key in weights}, assign=True
        )
        self.eval()

    def forward(self, pictures: Tensor) -> Tensor:
        features: Tensor = self.network((pictures - self.mean) / self.deviation)
        return features

    def digest(self) -> str:
        return sha256(safetensors.torch.save({key: value.contiguous() for key, value in self.state_dict().items()}))


def load_backbone(name: BackboneName, weights: StrPath | None = None) -> Backbone:
    """With ImageNet weights from its usual hub, or with those in a file or a folder."""
    path = _find(name, Path(weights)) if weights else _download(name)
    try:
        is_safetensors = path.suffix == ".safetensors"
        tensors = safetensors.torch.load_file(path) if is_safetensors else torch.load(path, "cpu", weights_only=True)
        return Backbone(name, tensors)
    except (SafetensorError, pickle.UnpicklingError, EOFError, RuntimeError, TypeError, KeyError) as error:
        raise InputError(
            f"{path} is not a complete state dict of {name}. Give --weights a copy of {ARCHITECTURES[name].origin}."
        ) from error


def _find(name: BackboneName, place: Path) -> Path:
    patterns = (f"{name}*.safetensors", f"{name}*.pth", f"{name}/{HUB_FILE}", HUB_FILE)
    if place.is_file():
        return place
    for pattern in patterns:
        if found := sorted(place.glob(pattern)):
            return found[0]
    raise InputError(
        f"{place} holds no weights of {name}. Give --weights a file, or a folder with {' or '.join(patterns)}."
    )


def _download(name: BackboneName) -> Path:
    """Once: after that, the hub is not asked again."""
    origin = ARCHITECTURES[name].origin
    try:
        return _from_url(origin) if origin.startswith("https://") else _from_hub(origin)
    except (OSError, HTTPException, RuntimeError) as error:
        raise InputError(
            f"Cannot download the weights of {name} from {origin}: {str(error).rstrip('.')}. "
            "Fetch them on another machine and give --weights PATH, or choose another --backbone."
        ) from error


def _from_hub(repository: str) -> Path:
    cached = try_to_load_from_cache(repository, HUB_FILE)
    return Path(cached if isinstance(cached, str) else hf_hub_download(repository, HUB_FILE))


def _from_url(url: str) -> Path:
    path = Path(torch.hub.get_dir(), "checkpoints", url.rpartition("/")[2])  # Where torchvision keeps it.
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        torch.hub.download_url_to_file(url, str(path), hash_prefix=path.stem.rpartition("-")[2], progress=False)
    return path
