"""Times the commands as whole processes, from an empty cache, beside a plain script and two other tools.

    python -m benchmarks.curation_speed PEERS_PYTHON [ROUNDS]

PEERS_PYTHON belongs to an environment with imagededup and CleanVision.
WILDFIRE_DATA names the folder of real data; the plain script lies in `tools/` beside it.
"""

import os
import sys
import zipfile
from collections import defaultdict
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import imagehash
import numpy as np
from PIL import Image

from benchmarks.processes import run_curate, run_python
from benchmarks.speed_set import build_speed_set
from curate import read_manifest

DATA = Path(os.environ["WILDFIRE_DATA"])
PEERS = ("imagededup", "cleanvision")
STEPS = {
    "ingest": "ingest",
    "dedupe": "dedupe",
    "ingest again": "ingest",
    "dedupe again": "dedupe",
    "split": "split",
    "split again": "split",
    "--help": "--help",
}


def near_pairs(hashes: list[str]) -> set[tuple[int, int]]:
    codes = np.array([int(code, 16) for code in hashes], np.uint64)
    return {(i, j) for i, code in enumerate(codes) for j in np.flatnonzero(np.bitwise_count(codes[:i] ^ code) <= 6)}


def report_pairs(folder: Path, project: Path) -> None:
    rows = read_manifest(project).rows
    theirs = near_pairs([str(imagehash.phash(Image.open(folder / row.source_path).convert("RGB"))) for row in rows])
    found = len(theirs & near_pairs([row.phash for row in rows]))
    grouped = sum(rows[i].group == rows[j].group for i, j in theirs)
    print(
        f"  of the script's {len(theirs):,} pairs: {found / len(theirs):.2%} found, {grouped / len(theirs):.2%} grouped"
    )


def compare(folder: Path, peers_python: str, rounds: int) -> None:
    times = defaultdict(list)
    for number in range(rounds):
        project = folder.with_name(f"{folder.name}-project{number}")
        project.mkdir()
        times["plain script"].append(run_python(DATA.parent / "tools" / "plain_script.py", folder).seconds)
        for peer in PEERS:
            times[peer].append(
                run_python(Path(__file__).with_name("peers.py"), peer, folder, python=peers_python).seconds
            )
        for step, command in STEPS.items():
            times[step].append(run_curate(project, command, *[folder] * (step == "ingest")).seconds)
    typical = {step: median(values) for step, values in times.items()}
    print(folder.name, *(f"  {step}: {value:.2f} s" for step, value in typical.items()), sep="\n")
    for steps in (("ingest", "dedupe"), ("ingest", "dedupe", "split")):
        total = sum(typical[step] for step in steps)
        ratios = ", ".join(f"{typical[rival] / total:.2f} times {rival}" for rival in ("plain script", *PEERS))
        print(f"  {' + '.join(steps)}: {total:.1f} s; its speed is {ratios}")
    report_pairs(folder, project)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch, zipfile.ZipFile(DATA / "uav-wildfire.zip") as archive:
        archive.extractall(Path(scratch, "uav-wildfire"))
        build_speed_set(DATA / "uav-wildfire.zip", Path(scratch, "speed-set"))
        for name in ("speed-set", "uav-wildfire"):
            compare(Path(scratch, name), sys.argv[1], rounds=int(sys.argv[2]) if sys.argv[2:] else 3)
