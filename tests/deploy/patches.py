"""Pictures with a magenta patch for fire and a cyan one for smoke, and an ONNX model that frames exactly those."""

import json

import cv2
import numpy as np
import torch
from PIL import Image

from train.deploy.card import Card
from train.deploy.graph import trace, with_card

COLOURS = {"fire": (255, 0, 255), "smoke": (0, 255, 255)}
FIRE = (40, 60, 120, 140)
CARD = Card(
    task="detect",
    classes=tuple(COLOURS),
    alarm_classes=tuple(COLOURS),
    height=96,
    width=160,
    output="boxes",
    threshold=0.5,
    max_boxes=300,
    weights_sha256="0" * 64,
)


class PatchFinder(torch.nn.Module):
    """One box for each class, with confidence 0.9 if its colour occurs and 0.1 if not."""

    def forward(self, images):
        rows = []
        for label, colour in enumerate(COLOURS.values()):
            mask = ((images[0] - torch.tensor(colour).view(3, 1, 1) / 255).abs().amax(0) < 0.3).float()
            (x1, x2), (y1, y2) = self.ends(mask.amax(0)), self.ends(mask.amax(1))
            rows.append(torch.stack([x1, y1, x2, y2, 0.1 + 0.8 * mask.max(), torch.tensor(float(label))]))
        return torch.stack(rows)[None]

    @staticmethod
    def ends(line):
        steps = torch.arange(1.0, len(line) + 1)
        return len(line) - (line * steps.flip(0)).max(), (line * steps).max()


def write_patch_finder(path):
    path.write_bytes(with_card(trace(PatchFinder(), CARD), CARD))
    return path


def picture(size=(320, 180), shade=0, **patches):
    image = Image.new("RGB", size, (40, 90 + shade, 40))
    for name, box in patches.items():
        image.paste(COLOURS[name], box)
    return image


def write_video(path, burning, size=(320, 180)):
    """Ten frames a second, with fire wherever `burning` has an F."""
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*("MJPG" if path.suffix == ".avi" else "mp4v")), 10, size)
    for state in burning:
        video.write(np.array(picture(size, **({"fire": FIRE} if state == "F" else {})))[..., ::-1].copy())
    video.release()
    return path


def video_frames(path):
    capture = cv2.VideoCapture(str(path))
    frames = []
    while (frame := capture.read()[1]) is not None:
        frames.append(frame[..., ::-1])
    return frames


def lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]
