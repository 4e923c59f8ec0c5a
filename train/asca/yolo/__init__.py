"""The only code that imports Ultralytics. Importing this package first keeps Ultralytics quiet and off the network."""

import logging
import os

import torch
from PIL import Image

from train.asca.weights import cache_folder

# Taken now, because Ultralytics lowers the count on import and again when it selects the CPU.
CPU_THREADS = torch.get_num_threads()

# Ultralytics reads these once, on import. Without the last, it prints a progress bar into log files too.
os.environ.update(
    YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_CONFIG_DIR=str(cache_folder()), YOLO_VERBOSE="false"
)

_pillow_open = Image.open

from ultralytics.utils import set_logging  # noqa: E402

Image.open = _pillow_open  # Ultralytics' replacement answers a corrupt image with an import error, which breaks curate.
set_logging().setLevel(logging.WARNING)  # YOLO_VERBOSE would hide warnings as well.
