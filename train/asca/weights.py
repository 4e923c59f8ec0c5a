"""Starting weights: fetching the COCO ones, reading a file without running it, and copying what fits."""

import pickle
from collections.abc import Iterator, Mapping
from http.client import HTTPException
from io import BytesIO
from pathlib import Path
from urllib.request import urlopen
from zipfile import is_zipfile

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from curate.errors import InputError
from curate.files import write_atomically

PRETRAINED_URL = "https://github.com/ultralytics/assets/releases/download/v8.4.0/{file}"
PRETRAINED_FILES = {"yolov5n": "yolov5nu.pt"}  # The plain name is the older network, with anchors.
MINIMUM_SHARE = 0.5  # YOLO26n fills far more of the network, and its larger siblings far less.
REMEDY = "Give the network's own weights with --weights PATH, or start from random weights with --weights none."


def cache_folder() -> Path:
    return Path(torch.hub.get_dir()) / "wildfire-curate"


def fetch_pretrained(network: str = "yolo26n") -> Path:
    """The network's COCO weights, downloaded on first use."""
    path = cache_folder() / PRETRAINED_FILES.get(network, f"{network}.pt")
    url = PRETRAINED_URL.format(file=path.name)
    if not path.exists():
        try:
            with urlopen(url, timeout=30) as response:
                data = response.read()
        except (OSError, HTTPException) as error:
            raise InputError(f"Cannot download {url}: {error}. {REMEDY}") from error
        if not is_zipfile(BytesIO(data)):  # A proxy's login page must not stay in the cache.
            raise InputError(f"{url} answered with something other than weights. {REMEDY}")
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, data)
    return path


def transfer_weights(path: Path, model: nn.Module) -> float:
    """Copy each tensor whose name and shape fit, and return the share of the model's parameters that was filled."""
    own = model.state_dict()
    fitting = {
        name: tensor for name, tensor in read_weights(path).items() if name in own and tensor.shape == own[name].shape
    }
    sizes = {name: parameter.numel() for name, parameter in model.named_parameters()}
    share = sum(size for name, size in sizes.items() if name in fitting) / sum(sizes.values())
    if share < MINIMUM_SHARE:
        raise InputError(f"{path} fits only {share:.0%} of the network, so it was made for another. {REMEDY}")
    model.load_state_dict(fitting, strict=False)
    return share


def read_weights(path: Path) -> dict[str, Tensor]:
    """The tensors of a safetensors file, a saved state dict or an Ultralytics checkpoint.

    A checkpoint is a pickle that names classes and functions. None of them is imported or called.
    """
    try:
        if path.suffix == ".safetensors":
            return load_file(path)
        names = torch.serialization.get_unsafe_globals_in_checkpoint(path)
        with torch.serialization.safe_globals([(_Inert, name) for name in names]):
            content = torch.load(path, map_location="cpu", weights_only=True)
    except (SafetensorError, pickle.UnpicklingError, RuntimeError, ValueError) as error:
        raise InputError(f"{path} is damaged, or holds something other than weights. {REMEDY}") from error
    if isinstance(content, Mapping):
        content = content.get("ema") or content.get("model") or content
    return dict(_named_tensors(content))


class _Inert:
    """Stands in for whatever a pickle names, and only keeps the attributes that it is given."""

    attributes: Mapping[str, object] = {}

    def __init__(self, *_arguments: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        if isinstance(state, Mapping):
            self.attributes = state


def _named_tensors(node: object, *path: str) -> Iterator[tuple[str, Tensor]]:
    """What `state_dict` would give, had the modules been real."""
    if isinstance(node, Tensor):
        yield ".".join(path), node
    elif isinstance(node, Mapping):
        for name, child in node.items():
            yield from _named_tensors(child, *path, str(name))
    elif isinstance(node, _Inert):
        for kind in ("_parameters", "_buffers", "_modules"):
            yield from _named_tensors(node.attributes.get(kind), *path)
