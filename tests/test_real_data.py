"""The main job on public datasets. Skipped unless WILDFIRE_DATA names their folder."""

import re
import zipfile
from collections import Counter

import cv2
import numpy as np
import pytest

import curate
from benchmarks.scene_recall import score
from curate.imaging.codec import decode
from curate.names import roboflow_stem

FIVE_CLASSES = dict.fromkeys(("Heavy smoke", "Low smoke"), "smoke")
FIVE_CLASSES |= dict.fromkeys(("Large fire", "Medium fire", "Small fire"), "fire")


@pytest.fixture(scope="module")
def formats(real_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("formats")
    with zipfile.ZipFile(real_data / "formats.zip") as archive:
        archive.extractall(folder)
    return folder


def test_three_roboflow_exports_are_read_whole(real_data, project):
    curate.ingest(real_data / "uav-wildfire.zip", project=project)
    curate.ingest(real_data / "forest-fire-5-classes.zip", project=project, class_map=FIVE_CLASSES)
    summary = curate.ingest(
        real_data / "api-asap-coco.zip", project=project, class_map={"api": "fire", "asap": "smoke"}
    )
    assert summary.statuses == {"kept": 1247 + 1376 + 251}
    assert sum(summary.sources["api-asap-coco"].classes.values()) == 1337
    assert curate.dedupe(project=project).label_conflicts > 0


def test_the_published_flight_leaks_and_ours_does_not(real_data, project):
    curate.ingest(real_data / "uav-wildfire.zip", project=project)
    curate.split(project=project)
    flight = [row for row in curate.read_manifest(project).rows if "Zenmuse" in row.source_path]
    assert Counter((row.group, row.split) for row in flight).most_common() == [((flight[0].group, "train"), 269)]
    held_out_stems = [
        roboflow_stem(row.source_path) for row in curate.read_manifest(project).exported if row.split != "train"
    ]
    assert len(set(held_out_stems)) == len(held_out_stems)
    assert curate.audit(project / "dataset").leaking == 0
    held_out = {row.source_path for row in flight if row.published_split != "train"}
    assert set() < held_out <= set(curate.audit(real_data / "uav-wildfire.zip").leaks)


def test_scenes_are_found_without_names(real_data, project):
    result = score(real_data, project)
    assert result.returncode == 0, result.stdout + result.stderr


def test_two_flights_and_two_videos_are_four_groups(real_data, project):
    curate.ingest(real_data / "field-captures.zip", project=project, missing_labels="background")
    curate.split(project=project)
    found = {
        (row.source_path[:10] if row.frame is None else row.source_path, row.group)
        for row in curate.read_manifest(project).rows
    }
    assert len(found) == len({group for _, group in found}) == 4


def test_all_exif_orientations_decode_to_one_picture(formats):
    files = sorted(formats.glob("exif-orientation/*.jpg"))
    first, *others = (decode(path.read_bytes()).rgb.astype(int) for path in files)
    assert [np.abs(other - first).mean() < 5 for other in others] == [True] * 8


def test_pngsuite_decodes_as_opencv_does(formats, project):
    curate.ingest(formats / "pngsuite", project=project)
    for row in curate.read_manifest(project).rows:
        path = formats / "pngsuite" / row.source_path
        assert row.status != "corrupt", path.name
        if path.name.startswith("bas") and path.name[4] in "023":  # the basic ones without alpha
            assert np.abs(decode(path.read_bytes()).rgb.astype(int) - cv2.imread(str(path))[..., ::-1]).max() <= 1, (
                path.name
            )


def test_the_sample_datasets_of_every_tool_are_read_together(formats, project):
    with pytest.raises(curate.InputError) as refusal:
        curate.ingest(formats, project=project)
    names = re.findall(r"^  (.+): \d+ boxes$", str(refusal.value), re.MULTILINE)
    summary = curate.ingest(formats, project=project, class_map=dict.fromkeys(names, "fire"), min_side=10)
    assert summary.sources[formats.name].formats == ("coco", "createml", "cvat", "dota", "voc", "yolo", "video")
    # One of CVAT's samples has a shape without a class.
    assert (summary.statuses["kept"], summary.statuses["bad-labels"]) == (22, 1)
