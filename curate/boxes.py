"""Boxes: comparing them, and writing them as YOLO does."""

from collections.abc import Sequence

import msgspec

Corners = tuple[float, float, float, float]
YoloBox = tuple[int, float, float, float, float]

MIN_IOU_TO_AGREE = 0.8
# Rounding to whole pixels ruins the IoU of a tiny box, so corners this close agree too.
CORNER_TOLERANCE = 0.004
SMALL_AREA = (32 / 640) ** 2


class Box(msgspec.Struct, frozen=True, order=True, gc=False):
    """A class name, and corners as fractions of the upright image's width and height."""

    label: str
    xyxy: Corners

    def is_small(self, width: int, height: int) -> bool:
        """Under 32 x 32 pixels once the image's long side is 640."""
        return _area(self.xyxy) * min(width, height) / max(width, height) < SMALL_AREA


def boxes_agree(these: Sequence[Box], those: Sequence[Box]) -> bool:
    """Whether the boxes pair off, each with one of its class in about the same place."""
    if len(these) != len(those):
        return False
    unpaired = list(those)
    for box in these:
        partners = [other for other in unpaired if other.label == box.label and _coincide(box.xyxy, other.xyxy)]
        if not partners:
            return False
        unpaired.remove(min(partners, key=lambda other: _offset(box.xyxy, other.xyxy)))
    return True


def yolo_text(boxes: Sequence[YoloBox]) -> str:
    return "".join(f"{class_id} {x:.6f} {y:.6f} {w:.6f} {h:.6f}\n" for class_id, x, y, w, h in boxes)


def _area(box: Corners) -> float:
    return max(box[2] - box[0], 0) * max(box[3] - box[1], 0)


def _offset(a: Corners, b: Corners) -> float:
    return max(abs(one - other) for one, other in zip(a, b, strict=True))


def _coincide(a: Corners, b: Corners) -> bool:
    shared = _area((max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])))
    return shared >= MIN_IOU_TO_AGREE * (_area(a) + _area(b) - shared) or _offset(a, b) <= CORNER_TOLERANCE
