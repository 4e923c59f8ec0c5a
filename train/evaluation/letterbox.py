"""Fits an image to a network's input as training does, and takes boxes back to the image."""

from typing import NamedTuple

import cv2
import numpy as np

from curate.arrays import Bytes, Floats
from curate.dataset import PADDING_GREY
from curate.manifest import Letterbox
from train.evaluation.matching import Boxes

STRIDE = 32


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


def fit(rgb: Bytes, side: int, square: bool) -> Fitted:
    """The long side becomes `side`. The short one is padded to the same if `square`, or else to whole strides."""
    size = np.array(rgb.shape[1::-1])
    _, _, width, height = Letterbox.fit(rgb.shape[1], rgb.shape[0], side)
    across, down = (side - length if square else -length % STRIDE for length in (width, height))
    left, top = across // 2, down // 2
    small = cv2.resize(rgb, (width, height), interpolation=cv2.INTER_LINEAR)
    padded = np.pad(small, ((top, down - top), (left, across - left), (0, 0)), constant_values=PADDING_GREY)
    return Fitted(padded, Letterbox(left, top, width, height), size / size.max())
