"""Pixels: decoding, fingerprints and measurements of one image. Nothing here knows of sources or projects."""
