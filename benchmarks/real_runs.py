"""Trains on the real data, and prints the scores that docs/ reports.

    WILDFIRE_DATA=FOLDER python -m benchmarks.real_runs FOLDER [EXPERIMENT...]

The projects stay in the folder, and finished runs are reused. Each run takes one thread, as the reported ones did.
"""

import argparse
import os
import shlex
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import curate
from curate.rows import Method

DATA = Path(os.environ["WILDFIRE_DATA"]).resolve()
SIZES = {f"{size} smoke": "smoke" for size in ("Heavy", "Low")} | {
    f"{size} fire": "fire" for size in ("Large", "Medium", "Small")
}
ROBOFLOW = {"uav-wildfire": {}, "forest-fire-5-classes": SIZES, "api-asap-coco": {"api": "fire", "asap": "smoke"}}
TEACHER = "runs/ablation-yolo26n-seed0/weights/best.safetensors"
SMALL = "--imgsz 160 --batch 16 --set nbs=16"
FROM_SCRATCH = f"--weights none --epochs 10 {SMALL} --set close_mosaic=2"
FROM_TEACHER = f"--weights {TEACHER} {SMALL} --set lr0=0.002 --set warmup_epochs=0"


def roboflow(folder: Path, method: Method = "groups") -> Path:
    (project := folder / method).mkdir(parents=True, exist_ok=True)
    for name, class_map in ROBOFLOW.items():
        curate.ingest(DATA / f"{name}.zip", project=project, class_map=class_map)
    curate.split(project=project, method=method)
    return project


def deepfire(folder: Path, method: Method) -> Path:
    (project := folder / f"deepfire-{method}").mkdir(parents=True, exist_ok=True)
    curate.ingest(DATA / "deepfire.zip", project=project, classes=["fire", "nofire"])
    curate.split(project=project, method=method)
    return project


def run(*command: object) -> None:
    subprocess.run([sys.executable, *map(str, command)], check=True, env=os.environ | {"OMP_NUM_THREADS": "1"})


def train(project: Path, line: str) -> None:
    print(f"\n{project.name}$ train {line}", flush=True)
    run(Path(sys.executable).with_name("train"), "-C", project, *shlex.split(line))


def ablation(folder: Path) -> None:
    project = roboflow(folder)
    train(project, f"ablate yolo26n asca asca+literal --seeds 0,1 {FROM_SCRATCH}")
    train(project, f"ablate asca asca+literal --seeds 0,1 {FROM_SCRATCH}")


def start(folder: Path) -> None:
    project = roboflow(folder)
    train(project, f"ablate yolo26n --seeds 0 {FROM_SCRATCH}")
    train(project, f"ablate asca asca+fitted asca+distilled yolo26n --name start --seeds 0,1 --epochs 2 {FROM_TEACHER}")
    train(project, f"ablate asca --name longer --seeds 0,1 --epochs 3 {FROM_TEACHER}")


def leakage(folder: Path) -> None:
    sides = []
    for method in ("groups", "random"):
        train(project := roboflow(folder, method), f"ablate asca --seeds 0,1 {FROM_SCRATCH}")
        sides += [f"--{method}", *sorted(project.glob("runs/ablation-asca-seed*"))]
    run("-m", "benchmarks.leakage", *sides)


def wavelet(folder: Path) -> None:
    published = deepfire(folder, "published")
    for project in (published, deepfire(folder, "groups")):
        for backbone in ("inceptionv3", "mobilenet"):
            train(project, f"wavelet --backbone {backbone} --part test --cv both")
    train(published, "wavelet-tables --backbone mobilenet")


EXPERIMENTS: dict[str, Callable[[Path], None]] = {each.__name__: each for each in (ablation, start, leakage, wavelet)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("experiments", nargs="*", default=list(EXPERIMENTS), help=", ".join(EXPERIMENTS))
    arguments = parser.parse_args()
    for experiment in arguments.experiments:
        EXPERIMENTS[experiment](arguments.folder.resolve())
