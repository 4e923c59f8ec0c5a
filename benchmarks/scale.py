"""Times the main commands on drawn sets of growing size, and then the cost of adding 1% to each.

    python -m benchmarks.scale [SIZE...] [--keep FOLDER]

100,000 images need 15 GB of disk. With --keep, the drawn sets stay in the folder for the next run.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.large_set import build_large_set
from benchmarks.processes import run_curate
from curate import read_manifest


def drawn(folder: Path, size: int, seed: int) -> Path:
    place = folder / f"drawn-{size}-{seed}"
    if not place.exists():
        build_large_set(folder / "unfinished", size, seed).rename(place)
    return place


def measure(folder: Path, size: int) -> None:
    source, addition = drawn(folder, size, 0), drawn(folder, size // 100, 1)
    print(f"{size:,} images")
    with TemporaryDirectory(dir=folder) as project:

        def timed(*arguments: object) -> float:
            cost = run_curate(project, *arguments)
            print(f"  {arguments[0]}: {cost.seconds:.1f} s, {cost.peak_mb:,.0f} MB", flush=True)
            return cost.seconds

        first = timed("ingest", source) + timed("dedupe") + timed("split")
        manifest = read_manifest(project)
        print(f"  {len({row.group for row in manifest.rows}):,} groups, {len(manifest.header.late_links)} late links")
        timed("report")
        print(" with 1% more")
        again = timed("ingest", addition) + timed("dedupe") + timed("split")
        print(f"  {again:.1f} s, {again / first:.1%} of the first {first:.1f} s\n the set as it was drawn")
        timed("audit", source)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[1000, 10_000, 100_000])
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        for size in options.sizes:
            measure((options.keep or Path(scratch)).resolve(), size)
