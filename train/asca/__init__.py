"""ASCA-YOLO: YOLO26n with FWAMSConv, FWSCSAttention and FWASIoU. Equation numbers are those of its paper."""

import os

# Read when torch is imported. By default its idle threads spin for milliseconds, and on a busy machine they take the
# very cores that they are waiting for.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "5000")
