"""What the picture search needs of one image: SIFT keypoints and a small grey copy."""

from dataclasses import dataclass
from typing import Self

import cv2
import msgspec
import numpy as np

from curate.arrays import Bytes, Floats
from curate.imaging.codec import resized
from curate.imaging.likeness import without_bars

# Every picture is brought to one area, so that cost and thresholds do not depend on its resolution.
WORKING_AREA = 36_000
GREY_SCALE = 2 / 3
MOST_KEYPOINTS = 300
# A quarter of SIFT's usual threshold: haze, snow and night leave little contrast.
MIN_CONTRAST = 0.01
# Below SIFT's usual 1.6, which finds as many keypoints in a smaller and cheaper picture.
FINEST_SCALE = 1.2
# Mirroring a patch reverses the rows of SIFT's 4 x 4 grid and the direction of its 8 orientation bins.
MIRRORED_ORDER = np.arange(128).reshape(4, 4, 8)[::-1][:, :, -np.arange(8) % 8].ravel()


@dataclass(frozen=True)
class Keypoints:
    frames: Floats  # a row of x, y, size and angle in radians for each keypoint, strongest first
    descriptors: Bytes  # RootSIFT, times 512
    grey: Bytes  # at GREY_SCALE times the scale of `frames`

    @property
    def unit_descriptors(self) -> Floats:
        return self.descriptors * np.float32(1 / 512)

    def mirrored(self) -> "Keypoints":
        """The keypoints of the picture flipped left to right, without detecting them again."""
        x, y, size, angle = self.frames.T
        frames = np.stack([self.grey.shape[1] / GREY_SCALE - 1 - x, y, size, np.pi - angle], axis=1)
        return Keypoints(frames, self.descriptors[:, MIRRORED_ORDER], self.grey[:, ::-1])

    def to_bytes(self) -> bytes:
        return msgspec.msgpack.encode((self.frames.data, self.descriptors.data, self.grey.data, self.grey.shape[1]))

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        frames, descriptors, grey, width = msgspec.msgpack.decode(data)
        return cls(
            np.frombuffer(frames, np.float32).reshape(-1, 4),
            np.frombuffer(descriptors, np.uint8).reshape(-1, 128),
            np.frombuffer(grey, np.uint8).reshape(-1, width),
        )


def detect_keypoints(rgb: Bytes) -> Keypoints:
    grey = without_bars(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY))
    height, width = grey.shape
    scale = (WORKING_AREA / (width * height)) ** 0.5
    # In steps of three pixels, so that the grey copy's size is whole too.
    width, height = (3 * max(round(length * scale / 3), 5) for length in (width, height))
    grey = resized(grey, width, height)
    found, histograms = cv2.SIFT.create(
        MOST_KEYPOINTS, contrastThreshold=MIN_CONTRAST, sigma=FINEST_SCALE
    ).detectAndCompute(grey, None)
    order = sorted(range(len(found)), key=lambda i: (-found[i].response, found[i].pt, found[i].angle))
    frames = [(*found[i].pt, found[i].size, np.radians(found[i].angle)) for i in order]
    sift = np.asarray(histograms)[order] if order else np.empty((0, 128))
    root_sift = np.sqrt(sift / np.maximum(sift.sum(axis=1, keepdims=True), 1))
    return Keypoints(
        np.array(frames, np.float32).reshape(-1, 4),
        np.minimum(np.rint(root_sift * 512), 255).astype(np.uint8),
        resized(grey, round(width * GREY_SCALE), round(height * GREY_SCALE)),
    )
