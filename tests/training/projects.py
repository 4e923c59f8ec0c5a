import numpy as np
from PIL import Image

import curate


def make_project(folder, label="0 0.3 0.3 0.3 0.4\n1 0.6 0.7 0.5 0.3\n"):
    """A split project of twelve unrelated pictures, each with the same label file."""
    source, project = folder / "source", folder / "project"
    for path in (source / "images", source / "labels", project):
        path.mkdir(parents=True)
    (source / "data.yaml").write_text("names: [fire, smoke]\n")
    generator = np.random.default_rng(0)
    for name in "abcdefghijkl":
        blobs = Image.fromarray(generator.integers(256, size=(8, 8, 3), dtype=np.uint8))
        blobs.resize((160, 120)).save(source / f"images/{name}.jpg")
        (source / f"labels/{name}.txt").write_text(label)
    curate.ingest([source], project=project)
    curate.split(project=project)
    return project
