"""One module a label format. To add one, write a module that fits `Format` and list it here."""

from curate.sources.annotation import Format
from curate.sources.formats import coco, createml, cvat, dota, keras, labelme, tensorflow_csv, voc, yolo

# Where an image is labelled in two formats the earlier wins: those that name their classes come first.
FORMATS: tuple[Format, ...] = (coco, cvat, voc, labelme, createml, tensorflow_csv, keras, dota, yolo)
