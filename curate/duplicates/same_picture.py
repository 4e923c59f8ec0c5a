"""Whether two files hold one picture, merely re-encoded or resized.

The test is local: a flame of a few pixels or a wisp of smoke must fail it, though it hardly moves an average.
"""

import cv2
import numpy as np

from curate.arrays import Floats
from curate.imaging import codec
from curate.imaging.phash import SIDE
from curate.imaging.scan import Scan

METHOD = "same picture 1"
DECODED_SIDE = 360  # the least short side at which files are decoded; they are compared at half of it
MAX_SHIFT = 0.6  # pixels
_SLOPE = np.asarray(np.gradient(np.eye(SIDE), axis=0))


def may_be_same_picture(one: Scan, other: Scan, squared_error: float) -> bool:
    """A test on the 32 x 32 copies, which differ by that error in all. It spares most look-alikes the decoding."""
    is_resized = (one.width, one.height) != (other.width, other.height)
    width, height = min(one.width, other.width), min(one.height, other.height)
    tolerance = 0.7 + max(one.quantisation, other.quantisation) / 100 + is_resized * 80 / min(width, height)
    if squared_error > (SIDE * tolerance) ** 2:
        return False
    # A shift of one pixel hides in that tolerance, but unlike noise it follows the picture's gradients.
    grey = one.grey.astype(float)
    down, across = (_SLOPE @ grey).ravel() * (SIDE / height), (grey @ _SLOPE.T).ravel() * (SIDE / width)
    slopes = np.array([down, across])
    pull = slopes @ (grey - other.grey).ravel()
    shift = cv2.solve(slopes @ slopes.T, pull[:, None], flags=cv2.DECOMP_SVD)[1].ravel()
    return bool(np.abs(shift).max() < MAX_SHIFT or shift @ pull < 0.1 * max(squared_error, 1))


def is_same_picture(one: bytes, other: bytes, scans: tuple[Scan, Scan]) -> bool:
    decoded = [codec.decode(data, DECODED_SIDE).rgb for data in (one, other)]
    height, width = (max(min(rgb.shape[axis] for rgb in decoded) // 2, 1) for axis in (0, 1))
    a, b = (
        cv2.GaussianBlur(cv2.cvtColor(codec.resized(rgb, width, height), cv2.COLOR_RGB2YCrCb), (3, 3), 0)
        for rgb in decoded
    )
    difference = cv2.subtract(a, b, dtype=cv2.CV_32F)
    luma, chroma = difference[..., 0], difference[..., 1:]
    # JPEG noise grows with the quantisation and averages out with reduction. Resampling errs along edges.
    noise = max(scan.quantisation * height / scan.height for scan in scans) / 5
    edges = np.minimum(*(cv2.morphologyEx(image, cv2.MORPH_GRADIENT, np.ones((3, 3))) for image in (a, b)))
    colour_edges = cv2.dilate(edges[..., 1:], np.ones((5, 5)))  # colour is stored coarsely and bleeds further
    return (
        _within(luma, 2 + noise + 0.2 * edges[..., 0])
        and _within(chroma, 1.3 * (2 + noise) + 0.3 * colour_edges)
        and _within(cv2.blur(luma, (7, 7)), 1.5 + noise / 4 + 0.02 * cv2.blur(edges[..., 0], (7, 7)))
    )


def _within(difference: Floats, tolerance: Floats) -> bool:
    return bool((np.abs(difference) <= tolerance).all())
