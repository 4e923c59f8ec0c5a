"""Verdicts outlive everything but the picture itself."""

import json
import shutil
import subprocess

import pytest
from PIL import Image

import curate
from curate.review.session import open_session
from tests.helpers import encoded, rows_of, scene
from tests.review.projects import decide, dimmed, ingest, left_out, questions, twins

LEFT_OUT = {"a.jpg": "duplicate", "d.jpg": "excluded"}
OPEN = [["e-twin.jpg", "e.jpg"]]


@pytest.fixture
def judged(project):
    ingest(project, twins(*"abcde"))
    decide(project, "duplicates", {"a.jpg": "drop", "a-twin.jpg": "keep"})
    decide(project, "duplicates", {"b-twin.jpg": "keep"})
    decide(project, "duplicates", {"c-twin.jpg": "unrelated"})
    decide(project, "duplicates", {"d.jpg": "exclude", "d-twin.jpg": "keep"})
    return project


def assert_verdicts_hold(project, prefix=""):
    assert left_out(project) == {prefix + name: status for name, status in LEFT_OUT.items()}
    rows = rows_of(project)
    assert rows[f"{prefix}c.jpg"].group != rows[f"{prefix}c-twin.jpg"].group
    assert questions(project, "duplicates") == [[prefix + name for name in case] for case in OPEN]


def rename_all(project):
    for path in list((project / "forest").glob("*/*")):
        path.rename(path.with_name(f"new-{path.name}"))


def encode_all_again(project):
    for path in (project / "forest/images").iterdir():
        before = path.read_bytes()
        path.write_bytes(encoded(Image.open(path), quality=80))
        assert path.read_bytes() != before


def test_a_deleted_cache(judged):
    shutil.rmtree(judged / ".curate")
    assert_verdicts_hold(judged)


def test_renamed_files(judged):
    rename_all(judged)
    assert_verdicts_hold(judged, "new-")


def test_a_new_export(judged):
    encode_all_again(judged)
    assert_verdicts_hold(judged)


def test_a_new_export_under_new_names(judged):
    encode_all_again(judged)
    rename_all(judged)
    assert_verdicts_hold(judged, "new-")


def test_an_added_source_with_copies_of_judged_images(judged):
    again = {f"{name}-again.jpg": encoded(Image.open(judged / f"forest/images/{name}.jpg")) for name in "abd"}
    again |= {"d-same.jpg": (judged / "forest/images/d.jpg").read_bytes(), "other.jpg": scene(1)}
    ingest(judged, again, source="second")
    missing = left_out(judged)
    assert {"a.jpg", "a-again.jpg", "d.jpg", "d-again.jpg", "d-same.jpg"} <= set(missing)
    assert len(missing) == 6  # and one of b and its copy
    assert questions(judged, "duplicates") == OPEN


def test_a_new_look_alike_is_asked_about_without_reopening_a_verdict(judged):
    ingest(judged, {"larger.jpg": dimmed(dimmed(scene(ord("b")))).resize((768, 512))}, source="second")
    new, old = questions(judged, "duplicates")
    assert (len(new), new[1], [old]) == (2, "larger.jpg", OPEN)


def test_a_dropped_copy_returns_when_its_keeper_is_gone(judged):
    (judged / "forest/images/a-twin.jpg").unlink()
    assert left_out(judged) == {"d.jpg": "excluded"}


def test_an_undo_only_appends(judged):
    log = judged / "data_manifests/decisions.jsonl"
    before = log.read_bytes()
    with open_session(judged) as session:
        session.exclude_group(0)
        session.undo()
    assert log.read_bytes().startswith(before)
    assert_verdicts_hold(judged)


def test_an_earlier_action_is_revoked_by_the_line_in_the_docs(judged):
    log = judged / "data_manifests/decisions.jsonl"
    action = json.loads(log.read_text().splitlines()[0])["id"]
    with log.open("a") as file:
        file.write(json.dumps({"format_version": 1, "verdict": "undo", "note": action}))
    assert left_out(judged) == {"d.jpg": "excluded"}


def test_a_line_from_a_newer_release_is_refused(judged):
    with (judged / "data_manifests/decisions.jsonl").open("a") as log:
        log.write('{"format_version": 99}\n')
    with pytest.raises(curate.InputError, match=r"decisions\.jsonl, line 5, has format version 99"):
        curate.split(project=judged)


def test_two_people_s_verdicts_merge_in_git_and_the_later_wins(project):
    def git(*arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
        subprocess.run(["git", *identity, *arguments], cwd=project, check=True, capture_output=True)

    def commit():
        git("add", "data_manifests")
        git("commit", "-m", "Review")

    ingest(project, twins(*"abc"))
    git("init", "-b", "one")
    commit()
    git("branch", "other")
    decide(project, "duplicates", {"a-twin.jpg": "drop"})
    decide(project, "duplicates", {"c-twin.jpg": "drop"})
    commit()
    git("switch", "other")
    decide(project, "duplicates", {"b-twin.jpg": "drop"})
    decide(project, "duplicates", {"c.jpg": "drop", "c-twin.jpg": "keep"})
    commit()
    git("merge", "one", "-m", "Merge")
    assert left_out(project) == dict.fromkeys(["a-twin.jpg", "b-twin.jpg", "c.jpg"], "duplicate")
    assert questions(project, "duplicates") == []
