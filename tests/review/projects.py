"""Small projects with known questions, and ways to answer them."""

import re
import signal
import subprocess
import sys
from contextlib import contextmanager

from PIL import ImageDraw, ImageEnhance

import curate
from curate.review.cases import Answer
from curate.review.session import open_session
from tests.helpers import command, rows_of, scene, stills, yolo_source


def dimmed(image):
    """A look-alike that is no mere re-encoding, and is less sharp, so that it is not the keeper."""
    return ImageEnhance.Brightness(image).enhance(0.85)


def ignited(image, x=186):
    image = image.copy()
    ImageDraw.Draw(image).ellipse((x, 122, x + 10, 132), fill=(255, 140, 0))
    return image


def twins(*names):
    """For each name, `NAME.jpg` and its look-alike `NAME-twin.jpg`."""
    originals = {name: scene(ord(name[0])) for name in names}
    return {f"{name}.jpg": image for name, image in originals.items()} | {
        f"{name}-twin.jpg": dimmed(image) for name, image in originals.items()
    }


def ingest(project, images, labels=None, source="forest"):
    """The first source also gets a few unrelated stills, so that it can be split."""
    others = {} if (project / "data_manifests").exists() else stills(4, first=300)
    curate.ingest([yolo_source(project / source, images | others, labels)], project=project)


def names(case):
    return [picture.row.source_path.rpartition("/")[2] for picture in case.pictures]


def questions(project, queue):
    with open_session(project) as session:
        return sorted(sorted(names(case)) for case in session.cases(queue))


def case_with(session, queue, name):
    (case,) = (case for case in session.cases(queue) if name in names(case))
    return case


def proposed(session, case, keeper=0):
    return [mark.word for mark in session.queues[case.queue].proposal(case, keeper)]


def decide(project, queue, words):
    """Answer the case that shows these images, giving its other images what is proposed."""
    with open_session(project) as session:
        case = case_with(session, queue, next(iter(words)))
        given = [words.get(name, word) for name, word in zip(names(case), proposed(session, case), strict=True)]
        session.answer("test", [Answer(case, given)])


def accept_all(session, queue):
    """Returns the cases that were asked."""
    asked = []
    while cases := session.cases(queue):
        session.answer("test", [Answer(cases[0], proposed(session, cases[0]))])
        asked.append(cases[0])
    return asked


def split_rows(project):
    curate.split(project=project)
    return rows_of(project)


def left_out(project):
    return {name: row.status for name, row in split_rows(project).items() if not row.split}


@contextmanager
def review_command(project, *options):
    """The real command, and the address that it prints."""
    with subprocess.Popen(
        command(project, "dedupe", "--review", "--no-browser", *options),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        # A test run in the background ignores Ctrl-C, and would pass that on.
        preexec_fn=None if sys.platform == "win32" else lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            line = (process.stderr if "--json" in options else process.stdout).readline()
            address = re.search(r"http://\S+", line)
            assert address, line + process.stderr.read()
            yield process, address[0]
        finally:
            process.kill()
