"""Landscapes with a magenta patch for fire and a cyan one for smoke, and a network that finds exactly those."""

from pathlib import Path

import numpy as np
import torch

from curate import read_manifest
from tests.helpers import flight, yolo_source
from train.asca.run import Result, Run, Settings, open_run
from train.asca.settings import Recipe, Variant

COLOURS = {"fire": (255, 0, 255), "smoke": (0, 255, 255)}
WIDTH, HEIGHT = 384, 256


def patched(picture, seed):
    """The picture with both patches, and the lines of its label file."""
    picture, generator, lines = picture.copy(), np.random.default_rng(seed), []
    for label, colour in enumerate(COLOURS.values()):
        x, y, w, h = (2 * generator.integers((5, 5, 12, 12), (50, 90, 30, 30))).tolist()
        x += label * WIDTH // 2
        picture.paste(colour, (x, y, x + w, y + h))
        lines.append(f"{label} {(x + w / 2) / WIDTH} {(y + h / 2) / HEIGHT} {w / WIDTH} {h / HEIGHT}\n")
    return picture, lines


def patch_source(folder, stills, videos=(), relabel="".join):
    shots = {f"place {seed} {chr(97 + seed % 26) * 3}.png": patched(flight(seed, 1)[0], seed) for seed in stills}
    for seed in videos:
        shots |= {f"clip{seed}_mp4-{n}.png": patched(frame, [seed, n]) for n, frame in enumerate(flight(seed, 4))}
    pictures = {name: picture for name, (picture, _) in shots.items()}
    return yolo_source(folder, pictures, {name: relabel(lines) for name, (_, lines) in shots.items()})


def add_run(project, name, classes=("fire", "smoke"), weights_sha256=None):
    """A finished run on the project's present split, whose weights only `PatchFinder` can do without."""
    dataset = read_manifest(project)
    settings = Settings(
        variant=Variant(),
        recipe=Recipe(imgsz=WIDTH // 2),
        classes=classes,
        images_sha256=dataset.header.images_sha256,
        resize=dataset.header.resize,
        weights_sha256=weights_sha256,
    )
    result = Result(epoch=1, precision=0, recall=0, threshold=0, map50=0, map50_95=0, parameters=0, transferred=0)
    with open_run(Path(project, "runs", name), settings, dataset) as run:
        run.save_best({name: torch.zeros(1)}, result)
        run.finish(result)
    return run


class PatchFinder(torch.nn.Module):
    """Its confidence is a patch's width in hundreds of pixels. In a run named `blind`, it sees no smoke."""

    square_input = False

    def __init__(self, folder):
        super().__init__()
        classes = Run(folder).settings().classes
        visible = ["fire"] if folder.name == "blind" else COLOURS
        self.colours = {label: COLOURS[name] for label, name in enumerate(classes) if name in visible}

    def detect(self, images):
        return [torch.tensor(list(self._patches(image))).reshape(-1, 6) for image in images]

    def _patches(self, image):
        for label, colour in self.colours.items():
            ys, xs = torch.where(((image.permute(1, 2, 0) * 255 - torch.tensor(colour)).abs() < 40).all(dim=2))
            if len(xs):
                yield xs.min(), ys.min(), xs.max() + 1, ys.max() + 1, (xs.max() + 1 - xs.min()) / 100, label

    def fused(self):
        return self

    def count_parameters(self):
        return 0

    def count_gflops(self, imgsz):
        return 0.0
