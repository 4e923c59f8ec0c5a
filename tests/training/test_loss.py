from math import asin, atan, exp, pi, sin

import pytest
import torch
from ultralytics.utils.metrics import bbox_iou

from train.asca.loss import Pairs, WiseIoU, fwasiou, mpdiou, sdiou, siou

CROSSED = (0, 0, 4, 2), (1, 0, 4, 6)  # IoU 6/20, centres 0.5 and 2 apart, in a 4 x 6 box


def pairs(predicted, true):
    return Pairs(torch.as_tensor(predicted)[None], torch.as_tensor(true)[None], image_diagonal=10)


@pytest.mark.parametrize(
    ("predicted", "true", "iou", "centre", "shape", "background"),
    [
        pytest.param((1, 2, 4, 8), (1, 2, 4, 8), 1, 0, 0, 0, id="equal"),
        pytest.param((0, 0, 2, 2), (1, 1, 3, 3), 1 / 7, 2 / 18, 0, 2 / 9, id="shifted"),
        pytest.param((0, 0, 1, 1), (3, 0, 4, 1), 0, 9 / 17, 0, 2 / 4, id="apart"),
        pytest.param((0, 1, 4, 3), (0, 0, 4, 4), 1 / 2, 0, (atan(2) - atan(1)) ** 2, 0, id="inside"),
        pytest.param((0, 0, 4, 2), (1, 0, 3, 6), 4 / 16, 4 / 52, (atan(2) - atan(1 / 3)) ** 2, 8 / 24, id="crossed"),
    ],
)
def test_fwasiou_by_hand(predicted, true, iou, centre, shape, background):
    value = fwasiou(pairs(predicted, true))

    assert value.tolist() == pytest.approx([iou - (centre + 0.5 * shape + 0.5 * background)], abs=1e-6)


def test_siou_by_its_published_form():
    angle = 1 - 2 * sin(asin(2 / 4.25**0.5) - pi / 4) ** 2
    distance = sum(1 - exp(-(2 - angle) * rho) for rho in ((0.5 / 4) ** 2, (2 / 6) ** 2))
    shape = sum((1 - exp(-omega)) ** 4 for omega in (1 / 4, 4 / 6))

    assert siou(pairs(*CROSSED)).item() == pytest.approx(6 / 20 - (distance + shape) / 2)


def test_mpdiou_by_hand():
    assert mpdiou(pairs(*CROSSED)).item() == pytest.approx(6 / 20 - 1 / 100 - 16 / 100)


def test_sdiou_is_ciou_for_a_large_target_and_leans_on_the_centre_for_a_small_one():
    predicted, true = torch.tensor(CROSSED, dtype=torch.float32)
    ciou = bbox_iou(predicted, true, xywh=False, CIoU=True).item()
    centre, shift = 4.25 / 52, 0.5 - 0.5 * 18 / 81

    assert sdiou(pairs(predicted * 3, true * 3)).item() == pytest.approx(ciou, abs=1e-6)
    expected = (1 - shift) * (1 - ciou - centre) + (1 + shift) * centre
    assert 1 - sdiou(pairs(predicted, true)).item() == pytest.approx(expected, abs=1e-6)


def test_wiou_by_hand_and_its_mean_moves_only_in_training():
    wiou = WiseIoU()
    mean = 0.99 + 0.01 * 0.7
    beta = 0.7 / mean
    expected = beta / (3 * 1.9 ** (beta - 3)) * exp(4.25 / 52) * 0.7

    assert 1 - wiou(pairs(*CROSSED)).item() == pytest.approx(expected)
    assert 1 - wiou.eval()(pairs(*CROSSED)).item() == pytest.approx(expected)


@pytest.mark.parametrize("overlap", [fwasiou, sdiou, siou, mpdiou, WiseIoU().eval()])
def test_a_perfect_match_scores_one_with_a_finite_gradient(overlap):
    box = torch.tensor([1.0, 2, 4, 8], requires_grad=True)
    value = overlap(pairs(box, box.detach()))
    value.backward()

    assert value.item() == pytest.approx(1)
    assert box.grad.isfinite().all()


@pytest.mark.parametrize("overlap", [fwasiou, sdiou, siou, mpdiou])
@pytest.mark.parametrize("box", [(5, 5, 5, 5), (5, 5, 9, 5), (9, 9, 5, 5), (9, 5, 5, 9)])
def test_an_empty_or_inverted_box_is_still_drawn_to_its_target(box, overlap):
    predicted, true = torch.tensor(box, dtype=torch.float32, requires_grad=True), (0, 0, 2, 2)
    value = overlap(pairs(predicted, true))
    value.backward()

    assert -3 < value < 0
    assert predicted.grad.abs().max() < 1
    assert overlap(pairs(predicted + 0.1 * predicted.grad, true)) > value


def test_wiou_gains_nothing_by_widening_the_enclosing_box():
    predicted = torch.tensor([9.0, 9, 5, 5], requires_grad=True)
    WiseIoU()(pairs(predicted, (0, 0, 2, 2))).backward()

    assert (predicted.grad < 0).all()
