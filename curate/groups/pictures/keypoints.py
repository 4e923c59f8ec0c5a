"""What the picture search needs of one image: SIFT keypoints and a small grey copy."""

from dataclasses import dataclass
from typing import Self

import cv2
import msgspec
import numpy as np

from curate.arrays import Bytes, Floats

# Every picture is brought to one area, so that cost and thresholds do not depend on its resolution.
WORKING_AREA = 64_000
MOST_KEYPOINTS = 400
# A quarter of SIFT's usual threshold: haze, snow and night leave little contrast.
MIN_CONTRAST = 0.01
# Mirroring a patch reverses the rows of SIFT's 4 x 4 grid and the direction of its 8 orientation bins.
MIRRORED_ORDER = np.arange(128).reshape(4, 4, 8)[::-1][:, :, -np.arange(8) % 8].ravel()


@dataclass(frozen=True)
class Keypoints:
    frames: Floats  # a row of x, y, size and angle in radians for each keypoint, strongest first
    descriptors: Bytes  # RootSIFT, times 512
    grey: Bytes  # at half the scale of `frames`

    @property
    def unit_descriptors(self) -> Floats:
        return self.descriptors * np.float32(1 / 512)

    def mirrored(self) -> "Keypoints":
        """The keypoints of the picture flipped left to right, without detecting them again."""
        x, y, size, angle = self.frames.T
        frames = np.stack([2 * self.grey.shape[1] - 1 - x, y, size, np.pi - angle], axis=1)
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
    height, width = rgb.shape[:2]
    scale = (WORKING_AREA / (width * height)) ** 0.5
    half_width, half_height = max(round(width * scale / 2), 8), max(round(height * scale / 2), 8)
    grey = cv2.resize(
        cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY),
        (2 * half_width, 2 * half_height),
        interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC,
    )
    found, histograms = cv2.SIFT.create(MOST_KEYPOINTS, contrastThreshold=MIN_CONTRAST).detectAndCompute(grey, None)
    order = sorted(range(len(found)), key=lambda i: (-found[i].response, found[i].pt, found[i].angle))
    frames = [(*found[i].pt, found[i].size, np.radians(found[i].angle)) for i in order]
    sift = np.asarray(histograms)[order] if order else np.empty((0, 128))
    root_sift = np.sqrt(sift / np.maximum(sift.sum(axis=1, keepdims=True), 1))
    return Keypoints(
        np.array(frames, np.float32).reshape(-1, 4),
        np.minimum(np.rint(root_sift * 512), 255).astype(np.uint8),
        np.asarray(cv2.resize(grey, (half_width, half_height), interpolation=cv2.INTER_AREA), np.uint8),
    )
