import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from train.evaluation.letterbox import fit, fit_within, input_shape

lengths, strides = st.integers(1, 400), st.integers(1, 6).map(lambda count: 32 * count)


@settings(deadline=None, database=None)
@given(lengths, lengths, strides, strides)
def test_any_image_fits_a_fixed_input_and_its_own_as_in_evaluation(rows, columns, height, width):
    rgb = np.random.default_rng(0).integers(256, size=(rows, columns, 3), dtype=np.uint8)
    assert fit_within(rgb, height, width).rgb.shape == (height, width, 3)
    own = fit_within(rgb, *input_shape(columns, rows, width))
    np.testing.assert_array_equal(own.rgb, fit(rgb, width, square=False).rgb)
