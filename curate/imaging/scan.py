"""Everything that is measured in the one decode of an image. Judging comes later and needs no pixels."""

import math

import cv2
import msgspec
import numpy as np

from curate.arrays import Bytes, Floats
from curate.imaging import codec
from curate.imaging.capture import Capture, read_capture
from curate.imaging.likeness import has_structure, palette, without_bars
from curate.imaging.phash import SIDE, is_borderline, phashes, shrink

METHOD = "scan 3"
PALETTE_STEPS = 2**15
REDUCED_SIDE, SHARPNESS_SIDE = 360, 512
BLURRED_BELOW, DARK_BELOW, BRIGHT_ABOVE = 15.0, 12.0, 235.0


class Unreadable(msgspec.Struct, frozen=True, array_like=True, tag=True):
    reason: str
    too_large: bool = False


class Scan(msgspec.Struct, frozen=True, array_like=True, tag=True, gc=False):
    width: int  # upright
    height: int
    orientation: int
    suffix: str
    conversions: tuple[str, ...]
    is_verbatim: bool  # exported byte for byte, unless resized
    quantisation: float
    sharpness: float  # variance of the Laplacian
    brightness: float
    hashes: tuple[int, ...]
    grey_bytes: bytes
    palette_bytes: bytes
    has_structure: bool
    capture: Capture | None
    frame_sha256: str | None = None  # of the JPEG that stands for a frame of a video

    @property
    def grey(self) -> Bytes:
        return np.frombuffer(self.grey_bytes, np.uint8).reshape(SIDE, SIDE)

    @property
    def palette(self) -> Floats:
        return np.frombuffer(self.palette_bytes, "<u2").astype(np.float32) / PALETTE_STEPS

    @property
    def quality(self) -> tuple[int, float]:
        """Higher is better. Compression counts against sharpness, since its artefacts pass for detail."""
        return self.width * self.height, math.log1p(self.sharpness) - self.quantisation / 100

    @property
    def flags(self) -> tuple[str, ...]:
        found = {
            "blurred": self.sharpness < BLURRED_BELOW,
            "dark": self.brightness < DARK_BELOW,
            "overexposed": self.brightness > BRIGHT_ABOVE,
        }
        return tuple(flag for flag, applies in found.items() if applies)


def scan_image(data: bytes) -> Scan | Unreadable:
    try:
        image = codec.decode(data, at_least=REDUCED_SIDE)
    except codec.UnreadableImageError as error:
        return Unreadable(str(error), isinstance(error, codec.ImageTooLargeError))
    grey = cv2.cvtColor(image.rgb, cv2.COLOR_RGB2GRAY)
    small = shrink(grey)
    # Decoding at a reduced size halves the cost. The few hashes that it could change are taken from all pixels.
    if grey.shape[::-1] != image.size and is_borderline(small):
        small = shrink(cv2.cvtColor(codec.decode(data).rgb, cv2.COLOR_RGB2GRAY))
    # Sampling first costs a tenth of averaging every pixel, and these colours only feed histograms.
    sample = cv2.resize(image.rgb, (4 * SIDE, 4 * SIDE), interpolation=cv2.INTER_NEAREST)
    colour = codec.resized(without_bars(sample), SIDE, SIDE)
    return Scan(
        width=image.size[0],
        height=image.size[1],
        orientation=image.orientation,
        suffix=image.suffix,
        conversions=image.conversions,
        is_verbatim=not image.conversions and codec.terminated(data, image.suffix) is data,
        quantisation=image.quantisation,
        sharpness=round(_sharpness(grey), 1),
        brightness=round(float(small.mean()), 1),
        hashes=phashes(small),
        grey_bytes=small.tobytes(),
        palette_bytes=np.rint(palette(colour) * PALETTE_STEPS).astype("<u2").tobytes(),
        has_structure=has_structure(small),
        capture=read_capture(image.exif),
    )


def _sharpness(grey: Bytes) -> float:
    """Measured near the size that a detector sees, so that photos and frames compare."""
    while max(grey.shape) >= 2 * SHARPNESS_SIDE and min(grey.shape) > 1:
        grey = cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return float(cv2.meanStdDev(cv2.Laplacian(grey, cv2.CV_16S))[1].item() ** 2)
