"""Times the review page in Chromium, from pressing Enter to the next cluster on screen.

python benchmarks/review_latency.py FOLDER [CLUSTERS]

It draws the pictures into FOLDER once, and times the start and the end of the queue: at the end,
decisions.jsonl is at its longest.
"""

import re
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
from playwright.sync_api import sync_playwright

import curate
from curate.imaging.codec import encode
from curate.parallel import parallel_map
from curate.project import Project
from curate.review.cases import Answer
from curate.review.session import open_session

PRESSES, SIZE = 200, (640, 360)
# The second animation frame begins once the first has been painted.
TIME_ONE_PRESS = """() => new Promise((resolve) => {
    const [start, tiles] = [performance.now(), document.getElementById("tiles")];
    const painted = () => requestAnimationFrame(() => requestAnimationFrame(() => resolve(performance.now() - start)));
    new MutationObserver((_, observer) => { observer.disconnect(); painted(); }).observe(tiles, { childList: true });
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", bubbles: true }));
})"""


def draw_pairs(source: Path, clusters: int) -> None:
    def draw(seed: int) -> None:
        noise = np.random.default_rng(seed).integers(0, 256, (9, 16, 3), np.uint8)
        picture = cv2.resize(noise, SIZE, interpolation=cv2.INTER_CUBIC)
        for name, gain in ((f"{seed}a", 1), (f"{seed}b", 0.85)):
            (source / f"{name}.jpg").write_bytes(encode(cv2.convertScaleAbs(picture, alpha=gain), ".jpg", 80))
            (source / f"{name}.txt").write_text("0 0.5 0.5 0.2 0.2\n")

    source.mkdir(parents=True)
    (source / "classes.txt").write_text("fire\nsmoke\n")
    list(parallel_map(draw, range(clusters), "Drawing"))


def answer_all_but(left: int, project: Path) -> None:
    with open_session(project) as session:
        session.answer("", [Answer(case, ["keep", "drop"]) for case in session.cases("duplicates")[left:]])


def time_presses(project: Path) -> None:
    command = [sys.executable, "-m", "curate", "-C", str(project), "dedupe", "--review", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server, sync_playwright() as playwright:
        try:
            (address,) = re.findall(r"http://\S+", server.stdout.readline() if server.stdout else "")
            browser = playwright.chromium.launch(
                executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
            )
            page = browser.new_page(viewport={"width": 1440, "height": 900})
            page.goto(address)
            waiting = page.inner_text("nav span")
            times = sorted(page.evaluate(TIME_ONE_PRESS) for _ in range(PRESSES))
        finally:
            server.kill()
    print(
        f"{waiting} clusters open, {Project(project).decisions.stat().st_size / 1e6:.1f} MB of decisions: "
        f"median {statistics.median(times):.0f} ms, 95th percentile {times[int(0.95 * PRESSES) - 1]:.0f} ms, "
        f"slowest {times[-1]:.0f} ms"
    )


def main(folder: Path, clusters: int) -> None:
    source, project = folder / f"pairs-{clusters}", folder / f"project-{clusters}"
    if not source.exists():
        draw_pairs(source, clusters)
    project.mkdir(exist_ok=True)
    Project(project).decisions.unlink(missing_ok=True)
    curate.ingest([source], project=project)
    time_presses(project)
    answer_all_but(PRESSES + 1, project)
    time_presses(project)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), int(sys.argv[2]) if len(sys.argv) > 2 else 10_000)
