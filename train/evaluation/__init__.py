"""Scores detectors on held-out scenes. `matching`, `metrics` and `resampling` need no torch."""
