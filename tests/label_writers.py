"""The same boxes in every format that ingest reads. A box is (class, x1, y1, x2, y2), in pixels."""

CLASSES = ["fire", "smoke"]
W, H = 384, 256


def _centred(x1, y1, x2, y2):
    return (x1 + x2) / 2, (y1 + y2) / 2, x2 - x1, y2 - y1


def _diamond(x1, y1, x2, y2):
    x, y, _, _ = _centred(x1, y1, x2, y2)
    return [(x, y1), (x2, y), (x, y2), (x1, y)]


def _yolo(points):
    def write(images):
        files = {"classes.txt": "fire\nsmoke\n"}
        for stem, boxes in images.items():
            rows = [
                [CLASSES.index(name), *(v for x, y in points(*box) for v in (x / W, y / H))] for name, *box in boxes
            ]
            files[f"{stem}.txt"] = "".join(" ".join(map(str, row)) + "\n" for row in rows)
        return files

    return write


def dota(images):
    return {
        f"labelTxt/{stem}.txt": "".join(
            " ".join(f"{x} {y}" for x, y in _diamond(*box)) + f" {name} 0\n" for name, *box in boxes
        )
        for stem, boxes in images.items()
    }


def coco(images, ids=(1, 2), extra_categories=()):
    boxes = [(image_id, *box) for image_id, stem in enumerate(images) for box in images[stem]]
    categories = [{"id": i, "name": name, "supercategory": "none"} for i, name in zip(ids, CLASSES, strict=True)]
    document = {
        "categories": [*extra_categories, *categories],
        "images": [{"id": n, "file_name": f"{stem}.jpg", "width": W, "height": H} for n, stem in enumerate(images)],
        "annotations": [
            {"id": n, "image_id": image, "category_id": ids[CLASSES.index(name)], "bbox": [x1, y1, x2 - x1, y2 - y1]}
            for n, (image, name, x1, y1, x2, y2) in enumerate(boxes)
        ],
    }
    return {"_annotations.coco.json": document}


def voc_xml(boxes, size=(W, H), filename="stale.jpg"):
    objects = "".join(
        f"<object><name>{name}</name><bndbox><xmin>{x1}</xmin><ymin>{y1}</ymin><xmax>{x2}</xmax><ymax>{y2}</ymax>"
        "</bndbox></object>\n"
        for name, x1, y1, x2, y2 in boxes
    )
    head = f"<filename>{filename}</filename><size><width>{size[0]}</width><height>{size[1]}</height></size>\n"
    return f"<annotation>{head}{objects}</annotation>\n"


def voc(images):
    return {f"{stem}.xml": voc_xml(boxes) for stem, boxes in images.items()}


def cvat(images):
    body = "".join(
        f'<image name="{stem}.jpg" width="{W}" height="{H}">'
        + "".join(f'<box label="{n}" xtl="{x1}" ytl="{y1}" xbr="{x2}" ybr="{y2}"/>' for n, x1, y1, x2, y2 in boxes)
        + "</image>\n"
        for stem, boxes in images.items()
    )
    return {"annotations.xml": f"<annotations>{body}</annotations>"}


def labelme(images):
    return {
        f"{stem}.json": {
            "imageWidth": W,
            "imageHeight": H,
            "shapes": [
                {"label": n, "shape_type": "rectangle", "points": [[x2, y1], [x1, y2]]} for n, x1, y1, x2, y2 in boxes
            ],
        }
        for stem, boxes in images.items()
    }


def createml(images):
    def record(name, *box):
        return {"label": name, "coordinates": dict(zip(("x", "y", "width", "height"), _centred(*box), strict=True))}

    entries = [{"image": f"{stem}.jpg", "annotations": [record(*box) for box in images[stem]]} for stem in images]
    return {"_annotations.createml.json": entries}


def tensorflow_csv(images):
    rows = [[f"{stem}.jpg", W, H, *box] for stem, boxes in images.items() for box in boxes or [[""] * 5]]
    header = ["filename", "width", "height", "class", "xmin", "ymin", "xmax", "ymax"]
    return {"_annotations.csv": "".join(",".join(map(str, row)) + "\n" for row in [header, *rows])}


def yolov4(images):
    lines = [
        " ".join([f"{stem}.jpg", *(",".join(map(str, [*box, CLASSES.index(name)])) for name, *box in boxes)])
        for stem, boxes in images.items()
    ]
    return {"_classes.txt": "fire\nsmoke\n", "_annotations.txt": "\n".join(lines)}


WRITERS = {
    "yolo": _yolo(lambda *box: [_centred(*box)[:2], _centred(*box)[2:]]),
    "yolo-oriented": _yolo(_diamond),
    "yolo-polygon": _yolo(lambda *box: [*_diamond(*box), _centred(*box)[:2]]),
    **{write.__name__: write for write in (dota, coco, voc, cvat, labelme, createml, tensorflow_csv, yolov4)},
}
