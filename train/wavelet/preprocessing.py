"""All that happens to an image outside the classifier's graph. Needs no torch."""

from curate.arrays import Bytes
from curate.imaging.codec import resized
from curate.manifest import Letterbox, Manifest
from curate.rows import Row
from train.evaluation.samples import read_image


def prepare(rgb: Bytes, side: int) -> Bytes:
    """Stretched to a square. A crop could lose the fire, and padding would draw edges into the detail bands."""
    return rgb if rgb.shape[:2] == (side, side) else resized(rgb, side, side)


def read_prepared(dataset: Manifest, row: Row, side: int) -> Bytes:
    """Without the padding of `curate split --resize`, which the images that a model meets later will not have."""
    path = dataset.project / str(row.path)
    if not dataset.header.resize:
        return prepare(read_image(path, at_least=side), side)
    left, top, width, height = Letterbox.fit(row.width, row.height, dataset.header.resize)
    return prepare(read_image(path)[top : top + height, left : left + width], side)
