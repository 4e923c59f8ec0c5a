"""Draws forests with fires in them, seen from a drone, for the demo."""

from typing import NamedTuple

import cv2
import numpy as np

from curate.arrays import Bytes, Floats

FRAME_WIDTH, FRAME_HEIGHT = 384, 256
FIRE, SMOKE = 0, 1
PixelBox = tuple[int, int, int, int, int]  # class, left, top, width, height


class Frame(NamedTuple):
    rgb: Bytes
    boxes: list[PixelBox]


def draw_flight(rng: np.random.Generator, frames: int, burning: bool = True) -> list[Frame]:
    """Frames of one new landscape, from a camera that hovers and then drifts."""
    offsets = np.cumsum([0, *(1 if number < frames // 2 else 16 for number in range(1, frames))])
    ground = _landscape(rng, FRAME_WIDTH + int(offsets[-1]), FRAME_HEIGHT)
    fires = [
        (int(rng.integers(offsets[-1] + 45, FRAME_WIDTH - 60)), int(rng.integers(130, 225)), int(rng.integers(15, 28)))
        for _ in range(rng.integers(1, 3) * burning)
    ]
    result = []
    for offset in offsets:
        rgb = ground[:, offset : offset + FRAME_WIDTH].astype(np.float32)
        boxes = [
            _paint(rgb, rng, SMOKE, (x - offset + size // 2, y - 2.6 * size), (1.4 * size, 2 * size))
            for x, y, size in fires
        ]
        boxes += [_paint(rgb, rng, FIRE, (x - offset, y), (size, 1.1 * size)) for x, y, size in fires]
        result.append(Frame(rgb.clip(0, 255).astype(np.uint8), boxes))
    return result


def _landscape(rng: np.random.Generator, width: int, height: int) -> Bytes:
    soil, grass = rng.uniform((70, 60, 35), (150, 130, 95)), rng.uniform((35, 70, 25), (95, 135, 85))
    mix = (0.5 + 0.45 * _noise(rng, width, height, 60)).clip(0, 1)[..., None]
    ground = ((soil * mix + grass * (1 - mix)) * (1 + 0.06 * _noise(rng, width, height, 5))[..., None]).clip(0, 255)
    rgb: Bytes = ground.astype(np.uint8)
    track = np.column_stack([np.linspace(0, width, 6), rng.uniform(0, height) + rng.normal(0, 25, 6).cumsum()])
    cv2.polylines(rgb, [track.astype(np.int32)], False, (soil * 1.35).tolist(), 5, cv2.LINE_AA)
    forest = _noise(rng, width, height, 70)
    for x, y, radius in rng.integers((0, 0, 3), (width, height, 9), (width * 2, 3)).tolist():
        if forest[y, x] > -0.2:
            cv2.circle(rgb, (x + 2, y + 2), radius, (grass * 0.25).tolist(), -1, cv2.LINE_AA)
            cv2.circle(rgb, (x, y), radius, (grass * rng.uniform(0.45, 0.95)).tolist(), -1, cv2.LINE_AA)
    return rgb


def _paint(
    rgb: Floats, rng: np.random.Generator, kind: int, centre: tuple[float, float], radii: tuple[float, float]
) -> PixelBox:
    y, x = np.ogrid[:FRAME_HEIGHT, :FRAME_WIDTH]
    depth = 1 - np.hypot((x - centre[0]) / radii[0], (y - centre[1]) / radii[1])
    depth += 0.1 * _noise(rng, FRAME_WIDTH, FRAME_HEIGHT, 7 if kind == FIRE else 14)
    heat = depth.clip(0, 1)[..., None]
    colour = (255, 60, 0) + heat * (0, 230, 130) if kind == FIRE else (185, 185, 192) + heat * 45
    rgb += (heat * (7 if kind == FIRE else 3.5)).clip(0, 0.95) * (colour - rgb)
    left, top, width, height = cv2.boundingRect((depth > 0.05).astype(np.uint8))
    return kind, left, top, width, height


def _noise(rng: np.random.Generator, width: int, height: int, grain: int) -> Floats:
    coarse = rng.standard_normal((height // grain + 2, width // grain + 2), np.float32)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)
