"""`curate report` and `curate status`"""

import json
import re
import shutil
from collections import Counter

import pytest

import curate
from curate.report import distributions
from tests.helpers import run, scene, snapshot, stills, write_files
from tests.review.projects import decide, ingest, twins


def cells(page, table):
    rows = re.findall(r"<tr>(.*?)</tr>", re.search(rf'id="{table}"(.*?)</table>', page, re.S)[1], re.S)
    return [re.findall(r"<td.*?>(.*?)</td>", row, re.S) for row in rows[1:]]


def report_of(project):
    return curate.write_report(project / "report.html", project=project).path.read_text("utf-8")


def test_table_one_matches_the_files_and_the_page_stands_alone(demo_project):
    assert json.loads(run(demo_project, "report", "--json").stdout)["up_to_date"] is True
    page, rows = (demo_project / "report.html").read_text("utf-8"), curate.read_manifest(demo_project).exported
    *parts, total = cells(page, "split")
    for part, groups, images, ratio, boxes, _ in parts:
        files = (demo_project / "dataset/images" / part).iterdir()
        labels = [(demo_project / "dataset/labels" / part / f"{file.stem}.txt").read_text() for file in files]
        assert (int(images), int(boxes)) == (len(labels), "".join(labels).count("\n"))
        assert int(groups) == len({row.group for row in rows if row.split == part})
        assert ratio == f"{len(labels) / len(rows):.2%}"
    for column in (1, 2, 4, 5):
        assert int(total[column]) == sum(int(part[column]) for part in parts)
    assert set(re.findall(r'(?:src|href)="(.{5})', page)) == {"data:"}


def test_every_removed_image_is_counted_under_its_cause(project):
    ingest(
        project, twins("a") | {"same.jpg": scene(ord("a")), "torn.jpg": b"", "bare.jpg": scene(1)}, {"bare.jpg": None}
    )
    decide(project, "duplicates", {"a-twin.jpg": "drop"})
    curate.split(project=project)
    _, *causes, total = cells(report_of(project), "removals")
    expected = ["the file cannot be decoded", "no labels", "judged a copy in review", "the same file"]
    assert [cause[1:] for cause in causes] == [[cause, "1", str(8 - n)] for n, cause in enumerate(expected)]
    assert total[2:] == ["4", "5"]


@pytest.mark.parametrize("resize", [0, 320])
def test_box_sizes_are_in_the_detector_s_pixels(project, resize):
    # The picture is 384 x 256, so these are 12.8 x 8.5 and 64 x 42.7 pixels at 640.
    ingest(project, {"a.jpg": scene(1)}, {"a.jpg": "0 0.5 0.5 0.02 0.02\n0 0.5 0.5 0.1 0.1\n"})
    curate.split(project=project, resize=resize)
    sizes = distributions.box_sizes(curate.read_manifest(project))
    assert +Counter({name: sum(parts.values()) for name, parts in sizes.items()}) == {
        "under 16": 1,
        "32 to 96": 1,
        "96 to 256": 8,
    }


def test_licence_and_credit_stay_text(project):
    ingest(project, {})
    recipe = project / "data_manifests/sources.yaml"
    recipe.write_text(recipe.read_text() + "    licence: CC0\n    credit: <script>Ana</script>\n")
    curate.split(project=project)
    assert cells(report_of(project), "licences")[0][2:] == ["CC0", "&lt;script&gt;Ana&lt;/script&gt;"]


def test_class_folders_have_no_box_sizes(project):
    files = {f"{('fire', 'nofire')[n % 2]}/{name}": image for n, (name, image) in enumerate(stills(6).items())}
    curate.ingest([write_files(project / "folders", files)], project=project, classes=["fire", "nofire"])
    curate.split(project=project)
    page = report_of(project)
    assert (cells(page, "split")[-1], "Box sizes" in page) == (["Total", "6", "6", "100%"], False)


def test_a_report_needs_a_split_and_spares_other_files(project):
    ingest(project, {})
    with pytest.raises(curate.InputError, match="Run `curate split`"):
        report_of(project)
    curate.split(project=project)
    (project / "report.html").write_text("mine")
    with pytest.raises(curate.InputError, match="not one of curate's pages"):
        report_of(project)


def test_status_follows_the_project_and_changes_nothing(project):
    def status():
        before = snapshot(project / "data_manifests")
        lines = list(curate.status(project=project).describe())
        assert snapshot(project / "data_manifests") == before
        return lines

    ingest(project, twins("a"))
    assert status()[-3:-1] == ["Cases open for review: 1 in duplicates.", "Not split yet."]
    curate.split(project=project)
    assert status()[-1] == "Next: curate dedupe --review, or curate report"
    decide(project, "duplicates", {"a-twin.jpg": "drop"})
    assert status()[-2:] == ["Sources, settings or verdicts have changed since this split.", "Next: curate split"]
    assert "have changed since this split" in report_of(project)
    curate.split(project=project)
    assert status()[-1] == "Next: curate report"


def test_a_clone_of_the_manifests_alone_has_a_status_and_a_report(split_demo, project):
    shutil.copytree(split_demo / "data_manifests", project / "data_manifests")
    status = json.loads(run(project, "status", "--json").stdout)
    assert (status["up_to_date"], "is missing" in status["problem"]) == (None, True)
    summary = curate.write_report(project / "report.html", project=project)
    assert summary.missing_previews > 0
    assert summary.images == sum(part["images"] for part in status["parts"].values())


def test_status_outside_a_project(project):
    result = run(project, "status")
    assert (result.returncode, "curate ingest" in result.stderr, list(project.iterdir())) == (2, True, [])
