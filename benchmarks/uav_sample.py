"""A small project of real images, for the training benchmarks.

WILDFIRE_DATA names the folder that holds uav-wildfire.zip, a Roboflow YOLO export with the classes fire and smoke.
"""

import os
from pathlib import Path
from zipfile import ZipFile

import curate
from curate.rows import Method


def make_project(folder: Path, images: int, method: Method, smallest_side: float = 0) -> Path:
    """From images spread evenly over the sorted names, among those with no box side under `smallest_side`."""
    source, project = folder / "source", folder / "project"
    with ZipFile(Path(os.environ["WILDFIRE_DATA"], "uav-wildfire.zip")) as export:
        names = export.namelist()
        labels = sorted(name for name in names if Path(name).match("labels/*.txt"))
        usable = [Path(name).stem for name in labels if _smallest_side(export.read(name)) >= smallest_side]
        stems = {"data", *usable[:: len(usable) // images][:images]}
        export.extractall(source, [name for name in names if Path(name).stem in stems])
    project.mkdir()
    curate.ingest([source], project=project)
    curate.split(project=project, method=method)
    return project


def _smallest_side(label: bytes) -> float:
    return min((float(side) for line in label.splitlines() for side in line.split()[3:]), default=0)
