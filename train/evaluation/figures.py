"""The curves of an evaluation and of fine-tuning, and the Grad-CAM sheet, as PNG files."""

import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from curate.arrays import Bytes, Floats
from train.evaluation.matching import Boxes
from train.evaluation.metrics import Curve

DPI = 130
PANEL_INCHES = 3.6


class View(NamedTuple):
    """What one run makes of an image."""

    run: str
    classes: Sequence[str]
    found: Boxes  # above its threshold
    heat: Floats  # (classes, height, width), from 0 to 1, over the whole image
    peaks: Floats  # the highest confidence of each class


def draw_curves(curves: Mapping[str, Curve], threshold: float) -> bytes:
    with _sheet(4 * PANEL_INCHES, PANEL_INCHES) as (figure, png):
        recall_axes, *confidence_axes = figure.subplots(1, 4)
        for name, curve in curves.items():
            recall_axes.plot(curve.recall, curve.precision, label=name)
            for axes, values in zip(confidence_axes, (curve.f1, curve.precision, curve.recall), strict=True):
                axes.plot(curve.confidence, values, drawstyle="steps-post")
        recall_axes.set(xlabel="Recall", ylabel="Precision")
        recall_axes.legend(recall_axes.lines, list(curves), frameon=False)
        for axes, title in zip(confidence_axes, ("F1", "Precision", "Recall"), strict=True):
            axes.set(xlabel="Confidence", ylabel=title)
            axes.axvline(threshold, color="grey", linestyle="--", linewidth=1)
        for axes in figure.axes:
            axes.set(xlim=(0, 1), ylim=(0, 1.02))
            axes.spines[["top", "right"]].set_visible(False)
    return png.getvalue()


def draw_learning(curves: Mapping[str, Sequence[float]]) -> bytes:
    """`curves` holds `epoch`, and the loss and accuracy of train and of val, under names such as `val_loss`."""
    with _sheet(2.4 * PANEL_INCHES, PANEL_INCHES) as (figure, png):
        for axes, metric in zip(figure.subplots(1, 2), ("accuracy", "loss"), strict=True):
            for part in ("train", "val"):
                axes.plot(curves["epoch"], curves[f"{part}_{metric}"], marker="o", label=part)
            axes.set(xlabel="Epoch", ylabel=metric.capitalize())
            axes.locator_params("x", integer=True, min_n_ticks=1)
            axes.spines[["top", "right"]].set_visible(False)
        figure.axes[0].legend(frameon=False)
    return png.getvalue()


def draw_views(rgb: Bytes, views: Sequence[View]) -> bytes:
    """A row for each run: its detections, then a heat map for each class."""
    columns = 1 + max(len(view.classes) for view in views)
    height, width = (side / max(rgb.shape[:2]) for side in rgb.shape[:2])
    extent = (0, width, height, 0)
    inches = columns * PANEL_INCHES * max(width, 0.7), len(views) * (PANEL_INCHES * height + 0.35)
    with _sheet(*inches) as (figure, png):
        for view, (first, *others) in zip(views, figure.subplots(len(views), columns, squeeze=False), strict=True):
            first.imshow(rgb, extent=extent)
            first.set_title(view.run)
            _outline(first, view)
            for axes, name, heat, peak in zip(others, view.classes, view.heat, view.peaks, strict=False):
                axes.imshow(rgb, extent=extent)
                axes.imshow(heat, extent=extent, cmap="jet", vmin=0, vmax=1, alpha=0.5, interpolation="bilinear")
                axes.set_title(f"{name}, highest confidence {peak:.2f}")
        for axes in figure.axes:
            axes.set_axis_off()
    return png.getvalue()


def _outline(axes: Axes, view: View) -> None:
    for (x1, y1, x2, y2), label, confidence in zip(*view.found, strict=True):
        colour, text = f"C{label + 1}", f"{view.classes[label]} {confidence:.2f}"
        axes.add_patch(Rectangle((x1, y1), x2 - x1, y2 - y1, fill=False, edgecolor=colour))
        tag = {"facecolor": colour, "linewidth": 0, "pad": 1}
        axes.text(x1, y1, text, color="white", fontsize=6, va="top", bbox=tag, clip_on=True)


@contextmanager
def _sheet(width: float, height: float) -> Iterator[tuple[Figure, io.BytesIO]]:
    """A figure, and the file that holds it afterwards. Users' names are not read as formulas."""
    with style.context(["default", {"text.parse_math": False, "axes.titlesize": 10}]):
        figure, png = Figure((width, height), DPI, layout="constrained"), io.BytesIO()
        yield figure, png
        figure.savefig(png, format="png")
