"""`train explain RUN IMAGE...`"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from curate.arrays import Bytes
from curate.files import StrPath, sha256, write_atomically
from curate.phrases import counted
from curate.terminal import progress
from train.asca.run import Run
from train.evaluation.figures import View, draw_views
from train.evaluation.gradcam import grad_cam
from train.evaluation.letterbox import fit
from train.evaluation.network import Network, find_run
from train.evaluation.samples import read_image

LONGEST_STEM = 40
PICTURE_SIDE = 640


@dataclass(frozen=True)
class Explanation:
    pictures: list[Path]  # in the order of the images

    def describe(self) -> Iterator[str]:
        yield f"Drew {counted(len(self.pictures), 'picture')}:"
        yield from (f"  {path}" for path in self.pictures)
        yield "Each map is scaled to its own maximum, so read it with the confidence in its title."


def explain(
    run: StrPath,
    images: Sequence[StrPath],
    *,
    project: StrPath = ".",
    against: Sequence[StrPath] = (),
    out: StrPath | None = None,
    device: str | None = None,
) -> Explanation:
    """Draw a picture for each image: the run's detections, and a Grad-CAM map for each class.

    Each run in `against` adds a row. The pictures go to `out`, by default `explain/` in the run's folder.
    """
    runs = [find_run(name, project) for name in (run, *against)]
    networks = [Network(found, device) for found in runs]
    folder, pictures = Path(out or runs[0].folder / "explain"), []
    for path in progress(map(Path, images), len(images), "Explaining"):
        rgb = read_image(path)
        views = [_view(found, network, rgb) for found, network in zip(runs, networks, strict=True)]
        shown = fit(rgb, PICTURE_SIDE, square=False)
        folder.mkdir(parents=True, exist_ok=True)
        # The hash keeps equal names from two folders apart.
        pictures.append(folder / f"{path.stem[:LONGEST_STEM]}-{sha256(path.read_bytes())[:8]}.png")
        write_atomically(pictures[-1], draw_views(shown.rgb[shown.window], views))
    return Explanation(pictures)


def _view(run: Run, network: Network, rgb: Bytes) -> View:
    (found,) = network.detect([rgb])
    fitted, model = network.fit(rgb), network.model
    padded, peaks = grad_cam(model.class_logits, model.neck_layers, network.as_tensor([fitted]))
    heat = padded.cpu().numpy()[:, *fitted.window]
    heat /= np.maximum(heat.max(axis=(1, 2), keepdims=True), np.finfo(heat.dtype).tiny)
    confident = found.take(found.confidence >= run.best()[1].threshold)
    return View(run.folder.resolve().name, network.classes, confident, heat, peaks.cpu().numpy())
