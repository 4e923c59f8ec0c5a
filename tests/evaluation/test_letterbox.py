import numpy as np
import pytest

from train.evaluation.letterbox import fit


@pytest.mark.parametrize(
    ("width", "height", "square", "shape"),
    [(1280, 720, False, (384, 640)), (720, 1280, False, (640, 384)), (320, 180, True, (640, 640))],
)
def test_boxes_come_back_to_the_image_and_stay_inside_it(width, height, square, shape):
    rgb = np.zeros((height, width, 3), np.uint8)
    rgb[40:100, 60:160] = 255
    fitted = fit(rgb, 640, square)
    assert fitted.rgb.shape[:2] == shape
    assert set(np.unique(fitted.rgb[fitted.window][[0, -1]])) == {0}

    ys, xs = np.nonzero(fitted.rgb[..., 0] > 127)
    rows = [(-9, -9, 999, 999, 0.1, 0), (xs.min(), ys.min(), xs.max() + 1, ys.max() + 1, 0.9, 1)]
    boxes = fitted.boxes(np.array(rows))
    np.testing.assert_allclose(boxes.xyxy * max(width, height), [(60, 40, 160, 100), (0, 0, width, height)])
    assert boxes.label.tolist() == [1, 0]
