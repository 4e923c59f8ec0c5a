"""Turns an annotation's shapes into boxes on the upright image, repairing what is safe to repair."""

from collections.abc import Callable
from typing import NamedTuple

from curate.boxes import Box, Corners
from curate.imaging.scan import Scan
from curate.sources.annotation import Annotation, enclosing

MAX_OVERSHOOT = 0.5  # of the image's side; further out, the coordinates are in some other unit
ROUNDING = 1e-5
MIN_SIDE = 0.01  # pixels
MAX_ASPECT_ERROR = 0.01
# Where a point of the stored pixels lands, for the EXIF orientations that swap width and height.
TURNS: dict[int, Callable[[float, float], tuple[float, float]]] = {
    5: lambda x, y: (y, x),
    6: lambda x, y: (1 - y, x),
    7: lambda x, y: (1 - y, 1 - x),
    8: lambda x, y: (y, 1 - x),
}


class Repaired(NamedTuple):
    boxes: tuple[Box, ...]
    repairs: tuple[str, ...]


def repaired_boxes(annotation: Annotation, class_of: Callable[[str], str | None], scan: Scan) -> Repaired:
    """Of the shapes that have a class. Raises ValueError, with the reason, if the boxes cannot be trusted."""
    shapes = [(label, xyxy, where) for name, xyxy, where in annotation.shapes if (label := class_of(name))]
    if not shapes:
        return Repaired((), ())
    repairs = []
    width, height = annotation.size or (scan.width, scan.height)
    turn = None
    if not _same_shape(width, height, scan.width, scan.height):
        if scan.orientation not in TURNS or not _same_shape(height, width, scan.width, scan.height):
            raise ValueError(f"drawn on a {width:g} x {height:g} image, but this is {scan.width} x {scan.height}")
        turn = TURNS[scan.orientation]
        repairs.append("boxes turned with the image")
    elif (width, height) != (scan.width, scan.height):
        repairs.append(f"boxes scaled from {width:g} x {height:g}")
    if annotation.normalised:
        width = height = 1

    boxes: dict[Box, None] = {}
    for label, (x1, y1, x2, y2), where in shapes:
        corners: Corners = x1 / width, y1 / height, x2 / width, y2 / height
        if turn:
            corners = enclosing((*turn(*corners[:2]), *turn(*corners[2:])))
        overshoot = max(-min(corners), max(corners) - 1)
        if overshoot > MAX_OVERSHOOT:
            hint = "; these look like pixels, not fractions" * annotation.normalised
            raise ValueError(f"{where}: the box lies far outside the image{hint}")
        x1, y1, x2, y2 = [min(max(0.0, value), 1.0) for value in corners] if overshoot > 0 else corners
        x1, y1, x2, y2 = _rounded(x1), _rounded(y1), _rounded(x2), _rounded(y2)
        box = Box(label, (x1, y1, x2, y2))
        if (x2 - x1) * scan.width < MIN_SIDE or (y2 - y1) * scan.height < MIN_SIDE:
            repairs.append(f"{where}: box of zero area dropped")
        elif box in boxes:
            repairs.append(f"{where}: repeated box dropped")
        else:
            boxes[box] = None
            if overshoot > ROUNDING:
                repairs.append(f"{where}: box clipped to the image")
    if not boxes:
        raise ValueError("no box has any area, so the image may show something unlabelled")
    return Repaired(tuple(boxes), tuple(repairs))


def _rounded(fraction: float) -> float:
    """To six places, three times as fast as `round(fraction, 6)`."""
    return (fraction * 1e6 + 0.5) // 1 / 1e6


def _same_shape(width: float, height: float, other_width: float, other_height: float) -> bool:
    return abs(width * other_height / (height * other_width) - 1) <= MAX_ASPECT_ERROR
