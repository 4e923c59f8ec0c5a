"""Scores runs on held-out scenes. `matching`, `metrics`, `classification` and `resampling` need no torch."""
