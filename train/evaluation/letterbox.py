"""Fits an image to a network's input as training does, and takes boxes back to the image."""

from typing import NamedTuple

import cv2
import numpy as np

from curate.arrays import Bytes, Floats
from curate.dataset import PADDING_GREY
from curate.manifest import Letterbox
from train.evaluation.matching import Boxes

STRIDE = 32
PADDING = (PADDING_GREY,) * 3


class Fitted(NamedTuple):
    rgb: Bytes
    place: Letterbox  # of the image in `rgb`
    extent: Floats  # the image's width and height as fractions of its long side

    @property
    def window(self) -> tuple[slice, slice]:
        """The rows and columns of `rgb` that are not padding."""
        left, top, width, height = self.place
        return slice(top, top + height), slice(left, left + width)

    def boxes(self, rows: Floats) -> Boxes:
        """From rows of x1, y1, x2, y2 in `rgb`'s pixels, confidence and class."""
        left, top, width, height = self.place
        rows = rows[np.argsort(-rows[:, 4], kind="stable")].astype(float)
        fractions = ((rows[:, :4].reshape(-1, 2, 2) - (left, top)) / (width, height)).clip(0, 1)
        # A network can predict a box that is inside out. It has no area.
        fractions[:, 1] = fractions.max(axis=1)
        return Boxes((fractions * self.extent).reshape(-1, 4), rows[:, 5].astype(int), rows[:, 4])


def input_shape(width: int, height: int, side: int) -> tuple[int, int]:
    """The height and width, in whole strides, that hold an image of this shape once its long side is `side`."""
    _, _, width, height = Letterbox.fit(width, height, side)
    return height + -height % STRIDE, width + -width % STRIDE


def fit(rgb: Bytes, side: int, square: bool) -> Fitted:
    """The long side becomes `side`. The short one is padded to the same if `square`, or else to whole strides."""
    height, width = rgb.shape[:2]
    shape = (side, side) if square else input_shape(width, height, side)
    return _place(rgb, Letterbox.fit(width, height, side), *shape)


def fit_within(rgb: Bytes, height: int, width: int) -> Fitted:
    """For an input of fixed shape. An image whose `input_shape` it is gets the same pixels as from `fit`."""
    rows, columns = rgb.shape[:2]
    long = max(rows, columns)
    scaled = Letterbox.fit(columns, rows, max(height, width))
    if scaled.height > height or scaled.width > width:
        scaled = Letterbox.fit(columns, rows, min(height * long // rows, width * long // columns))
    return _place(rgb, scaled, height, width)


def _place(rgb: Bytes, scaled: Letterbox, height: int, width: int) -> Fitted:
    size = np.array(rgb.shape[1::-1])
    across, down = width - scaled.width, height - scaled.height
    left, top = across // 2, down // 2
    small = cv2.resize(rgb, (scaled.width, scaled.height), interpolation=cv2.INTER_LINEAR)
    padded = cv2.copyMakeBorder(small, top, down - top, left, across - left, cv2.BORDER_CONSTANT, value=PADDING)
    return Fitted(padded, scaled._replace(left=left, top=top), size / size.max())
