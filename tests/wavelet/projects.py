"""Small class folders, and a backbone that needs no download."""

from functools import cache

import numpy as np
import safetensors.torch
import timm
import torch
from PIL import Image

import curate
from tests.helpers import write_files
from train.wavelet.training import train_wavelet

TINTS = {"fire": (200, 60, 20), "nofire": (30, 130, 50), "smoke": (150, 150, 190)}
SMALL = {"backbone": "mobilenet", "imgsz": 48, "band_size": 32}


def picture(name, seed):
    """Blobs that no other seed has, in the tint of the class."""
    blobs = np.random.default_rng([list(TINTS).index(name), seed]).integers(-20, 20, (8, 8, 1)) + TINTS[name]
    return Image.fromarray(blobs.clip(0, 255).astype(np.uint8)).resize((96, 72))


def class_folders(folder, count=14, classes=("fire", "nofire")):
    return write_files(folder, {f"{name}/{name} {n}x.png": picture(name, n) for name in classes for n in range(count)})


def make_project(folder, classes=("fire", "nofire"), **split):
    curate.ingest([class_folders(folder / "source", classes=classes)], project=folder, classes=list(classes))
    curate.split(project=folder, **{"ratio": "4:1:2"} | split)
    return folder


@cache
def _mobilenet():
    """Random, with batch norms that let a colour pass through all of its layers, and amplify no noise."""
    with torch.random.fork_rng(), torch.no_grad():
        torch.manual_seed(0)
        network = timm.create_model("mobilenetv2_100")
        for module in network.modules():
            if isinstance(module, torch.nn.BatchNorm2d):
                module.momentum = 1
                module.bias.fill_(3)  # The middle of ReLU6.
        network(torch.randn(16, 3, 1, 1) + torch.randn(16, 3, 32, 32))
    return safetensors.torch.save(network.state_dict())


def write_weights(folder):
    return write_files(folder, {"mobilenet.safetensors": _mobilenet()}) / "mobilenet.safetensors"


def make_classifier_run(folder, **overrides):
    """A project in `folder`, and the folder of its run named `wavelet`."""
    project = make_project(folder)
    summary = train_wavelet(project, name="wavelet", weights=write_weights(folder), overrides=SMALL | overrides, cv=[])
    return project, summary.run
