"""Draws a prediction on its image."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from curate.arrays import Bytes
from train.deploy.records import Prediction

Colour = tuple[int, int, int]
# None is a colour of flames, smoke or trees.
COLOURS: tuple[Colour, ...] = ((255, 64, 200), (0, 220, 255), (255, 255, 255), (170, 140, 255), (190, 255, 60))
ALARM: Colour = (255, 70, 60)


def annotate(rgb: Bytes, prediction: Prediction, classes: Sequence[str]) -> Bytes:
    """A copy with the boxes or the class, and a red frame while an alarm stands."""
    image = Image.fromarray(rgb)
    pen, line = ImageDraw.Draw(image), max(round(max(image.size) / 500), 1)
    font = _font(max(7 * line, 11))

    def tag(text: str, colour: Colour, x: float, bottom: float) -> None:
        width, height = pen.textlength(text, font) + 2 * line, 1.25 * font.size
        x, y = max(min(x, image.width - width), 0), max(bottom - height, 0)
        pen.rectangle((x, y, x + width, y + height), colour)
        pen.text((x + line, y), text, "black", font)

    def colour_of(label: str) -> Colour:
        return COLOURS[classes.index(label) % len(COLOURS)]

    for box in reversed(prediction.boxes):  # The most confident ends on top.
        pen.rectangle(box.xyxy, outline=colour_of(box.label), width=line)
        tag(f"{box.label} {box.confidence:.2f}", colour_of(box.label), *box.xyxy[:2])
    if prediction.alarms:
        pen.rectangle((0, 0, image.width - 1, image.height - 1), outline=ALARM, width=3 * line)
        tag(f"ALARM: {', '.join(prediction.alarms)}", ALARM, 0, image.height)
    if prediction.label and prediction.probabilities:
        tag(f"{prediction.label} {prediction.probabilities[prediction.label]:.2f}", colour_of(prediction.label), 0, 0)
    return np.asarray(image)


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.load_default(size)  # type: ignore[return-value]
