"""Scores the scene groups against known scenes: on all of `scenes.zip`, and on sparser random samples of it.

    python -m benchmarks.scene_recall

WILDFIRE_DATA names the folder of real data; the scoring script lies in `tools/` beside it.
"""

import os
import random
import subprocess
import sys
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

import curate


def score(data: Path, project: Path, share: float = 1.0, seed: int = 0) -> subprocess.CompletedProcess[str]:
    with zipfile.ZipFile(data / "scenes.zip") as archive:
        header, *lines = archive.read("truth.csv").decode().splitlines()
        lines = random.Random(seed).sample(lines, round(share * len(lines)))
        archive.extractall(project / "scenes", [f"images/{line.partition(',')[0]}" for line in lines])
    (project / "truth.csv").write_text("\n".join([header, *lines]))
    curate.ingest(project / "scenes", project=project, missing_labels="background")
    curate.split(project=project)
    scorer = [sys.executable, data.parent / "tools/score_scenes.py", "truth.csv", "data_manifests/images.jsonl"]
    return subprocess.run(scorer, cwd=project, capture_output=True, text=True, check=False)


if __name__ == "__main__":
    for share, seed in [(1.0, 0), (0.7, 11), (0.7, 12), (0.7, 13)]:
        with TemporaryDirectory() as scratch:
            result = score(Path(os.environ["WILDFIRE_DATA"]).resolve(), Path(scratch), share, seed)
        print(
            f"{share:.0%} of the images: {'fails' if result.returncode else 'passes'}\n{result.stdout}{result.stderr}"
        )
