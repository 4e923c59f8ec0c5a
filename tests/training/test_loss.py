from math import atan

import pytest
import torch

from train.asca.loss import fwasiou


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
    value = fwasiou(torch.tensor([predicted]), torch.tensor([true]))

    assert value.tolist() == pytest.approx([iou - (centre + 0.5 * shape + 0.5 * background)], abs=1e-6)


@pytest.mark.parametrize("box", [(5, 5, 5, 5), (5, 5, 9, 5), (9, 9, 5, 5), (9, 5, 5, 9)])
def test_an_empty_or_inverted_box_is_still_drawn_to_its_target(box):
    predicted = torch.tensor([box], dtype=torch.float32, requires_grad=True)
    value = fwasiou(predicted, torch.tensor([[0.0, 0, 2, 2]]))
    value.backward()

    assert -3 < value < 0
    assert predicted.grad.abs().max() < 1
    assert fwasiou(predicted + 0.1 * predicted.grad, torch.tensor([[0.0, 0, 2, 2]])) > value
