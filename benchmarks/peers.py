"""What other tools do for `ingest` and `dedupe`. This runs in their own environment, which lacks our package.

python benchmarks/peers.py imagededup|cleanvision FOLDER
"""

import sys


def imagededup(folder: str) -> None:
    from imagededup.methods import PHash

    PHash(verbose=False).find_duplicates(image_dir=folder, recursive=True, max_distance_threshold=6)


def cleanvision(folder: str) -> None:
    """Only the checks that `curate` also makes."""
    from cleanvision import Imagelab

    checks = ("exact_duplicates", "near_duplicates", "blurry", "dark", "light")
    Imagelab(data_path=folder, verbose=False).find_issues({check: {} for check in checks}, verbose=False)


if __name__ == "__main__":
    {"imagededup": imagededup, "cleanvision": cleanvision}[sys.argv[1]](sys.argv[2])
