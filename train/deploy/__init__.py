"""A trained run as a small file, and prediction with it."""

import os
import sys

# Both runtimes report their use over the network unless they are stopped before they are imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]  # OpenVINO then uses its own stub.
