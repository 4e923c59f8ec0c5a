"""Roboflow's YOLOv4 and Keras `_annotations.txt`: an image's name, then `x1,y1,x2,y2,class` for each box."""

import re
from collections.abc import Iterator

from curate.boxes import Corners
from curate.sources.annotation import Annotation, AnnotationFile, annotation_from, enclosing, number

NAME, SUFFIX, ONE_IMAGE_A_FILE = "yolov4", ".txt", False
# A name may hold spaces, so it runs to the last file extension.
_LINE = re.compile(r"(?P<image>.*\.[A-Za-z]{3,4})(?P<boxes>\s.*|)")


def recognises(file: AnnotationFile) -> bool:
    return file.name.lower().endswith("annotations.txt")


def parse(file: AnnotationFile) -> Iterator[Annotation]:
    classes = file.class_list()

    def parse_box(box: str) -> tuple[str, Corners]:
        *corners, class_id = box.split(",")
        return classes.name(number(class_id)), enclosing(corners)

    for where, line in file.lines:
        if not (found := _LINE.fullmatch(line)):
            raise ValueError(f"{where} does not start with an image's name")
        yield annotation_from([(where, box) for box in found["boxes"].split()], parse_box, image=found["image"])
