import html
import json
import sys

import pytest
from PIL import ImageOps

import curate
from curate import InputError
from tests.helpers import encoded, run, scene, snapshot, write_files
from tests.test_groups import roboflow

MARKUP = "&lt;" if sys.platform == "win32" else "<img src=x>"  # Windows allows no < in a name


@pytest.fixture
def leaky(tmp_path):
    train = {f"train/{name}": scene(seed) for seed, name in enumerate(["a.jpg", "b.jpg", "c.jpg", "v_mp4-1.jpg"])}
    held_out = {
        "train/" + roboflow("Rim-fire-aerial", 0): scene(10),
        "test/" + roboflow("Rim-fire-aerial", 1): scene(11),
        "valid/same.jpg": scene(0),
        f"valid/{MARKUP}.jpg": encoded(scene(1), quality=60),
        "valid/crop.jpg": ImageOps.mirror(scene(2)).crop((70, 20, 384, 256)),
        "test/v_mp4-2.jpg": scene(12),
        "test/clean.jpg": scene(13),
        "test/broken.jpg": b"",
    }
    return write_files(tmp_path / "set", train | held_out | {"train/a.txt": "7 .5 .5 .1 .1"})


def test_audit_counts_leaks_by_evidence_and_changes_nothing(leaky, project):
    before = snapshot(leaky)
    result = run(project, "audit", leaky, "--json")
    summary = json.loads(result.stdout)
    assert (result.returncode, summary["held_out"], summary["leaking"], summary["skipped"]) == (1, 6, 5, 1)
    assert summary["by_evidence"] == dict.fromkeys(["identical", "copy", "video", "augmented", "overlap"], 1)
    assert snapshot(leaky) == before
    (page,) = snapshot(project).values()
    assert page.count(b"<img ") == 10
    assert html.escape(MARKUP).encode() in page


def test_audit_passes_on_what_split_wrote(split_demo, project):
    result = run(project, "audit", split_demo / "dataset")
    assert (result.returncode, result.stdout[:7]) == (0, "0 of 45")


def test_audit_refuses_an_unsplit_folder_and_another_persons_page(leaky, tmp_path):
    with pytest.raises(InputError, match="is not split"):
        curate.audit(leaky / "train")
    with pytest.raises(InputError, match="not one of curate's pages"):
        curate.audit(leaky, page=write_files(tmp_path, {"mine.html": "notes"}) / "mine.html")
