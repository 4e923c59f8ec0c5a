"""The fire / no-fire classifier on wavelet sub-bands."""
