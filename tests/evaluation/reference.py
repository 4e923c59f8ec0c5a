"""Our mAP beside pycocotools', on the same detections. For a real run, in its project:

PYTHONPATH=REPOSITORY python -m tests.evaluation.reference RUN
"""

import io
import sys
from contextlib import redirect_stdout

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from train.evaluation.matching import ANY_SIZE, SIZES, match
from train.evaluation.metrics import measure

SIDE = 640  # At which COCO's own size ranges are ours.


def our_map(samples, classes):
    """mAP50 and mAP50-95 for all, small, medium and large boxes."""
    once = np.ones((1, len(samples)))
    by_size = [measure(match(samples, classes, size), 0, once) for size in (ANY_SIZE, *SIZES.values())]
    return np.array([[values["map50"][0], values["map50_95"][0]] for values in by_size])


def coco_map(samples, classes, most_detections=300):
    with redirect_stdout(io.StringIO()):
        evaluation = COCOeval(*(_as_coco(boxes, classes) for boxes in zip(*samples, strict=True)), "bbox")
        evaluation.params.maxDets = [most_detections]
        evaluation.evaluate()
        evaluation.accumulate()
    precision = np.ma.masked_less(evaluation.eval["precision"][..., 0], 0)  # IoU, recall, class, size
    return np.ma.stack([precision[0].mean(axis=(0, 1)), precision.mean(axis=(0, 1, 2))]).filled(np.nan).T


def _as_coco(boxes_by_image, classes):
    annotations = []
    for image, boxes in enumerate(boxes_by_image):
        for (x1, y1, x2, y2), label, score in zip(boxes.xyxy * SIDE, boxes.label, boxes.confidence, strict=True):
            ids = {"id": len(annotations) + 1, "image_id": image, "category_id": label, "iscrowd": 0}
            annotations.append(
                ids | {"bbox": [x1, y1, x2 - x1, y2 - y1], "area": (x2 - x1) * (y2 - y1), "score": score}
            )
    coco = COCO()
    coco.dataset = {
        "images": [{"id": image} for image in range(len(boxes_by_image))],
        "categories": [{"id": label} for label in range(classes)],
        "annotations": annotations,
    }
    coco.createIndex()
    return coco


def main(name):
    from curate.verification import open_dataset
    from train.evaluation.network import find_run
    from train.evaluation.trial import Trial

    with open_dataset() as dataset:
        trial = Trial(find_run(name, "."), dataset, dataset.header.classes)
        arguments = trial.samples(trial.allowed("val")), len(trial.classes)
    print("mAP50 and mAP50-95 on val, for all, small, medium and large boxes")
    print("ours:", our_map(*arguments).round(6).tolist())
    for most in (300, 100):
        difference = np.nanmax(np.abs(coco_map(*arguments, most) - our_map(*arguments)))
        print(f"pycocotools with maxDets {most}: differs by at most {difference:.1e}")


if __name__ == "__main__":
    main(*sys.argv[1:])
