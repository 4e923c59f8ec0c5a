"""From files to scores, with a network whose right answers are known."""

import html
import json
import sys

import pytest
from PIL import Image
from ruamel.yaml import YAML

import curate
from curate import InputError, read_manifest
from curate.project import Project
from curate.yaml_text import dump_yaml
from tests.evaluation.scenes import add_run, patch_source
from train.evaluation.compare import compare
from train.evaluation.evaluate import evaluate

pytestmark = pytest.mark.usefixtures("patch_finder")


def add_source(project, name, stills, relabel="".join, **options):
    curate.ingest([patch_source(project / name, stills, relabel=relabel)], project=project)
    recipe = YAML(typ="safe").load(Project(project).recipe)
    recipe["sources"][name] |= options
    Project(project).recipe.write_text(dump_yaml(recipe))
    curate.split(project=project)


def test_exact_boxes_score_one_in_any_class_order(patches):
    add_run(patches, "reversed", classes=("smoke", "cloud", "fire"))
    result = evaluate("reversed", project=patches, part="test")
    assert (result.precision, result.map50, result.map50_95) == pytest.approx((1, 1, 1))
    assert result.images == len(read_manifest(patches).part("test")) == result.boxes / 2
    assert sum(scores.boxes for scores in result.by["size"].values()) == result.boxes
    assert result.intervals["map50"] == pytest.approx((1, 1))
    assert not (patches / "runs/reversed/eval").exists()


def test_boxes_follow_a_resized_export(patches):
    curate.split(project=patches, resize=192)
    assert evaluate("first", project=patches).map50_95 > 0.99


def test_an_image_is_scored_only_on_the_classes_that_its_source_labels(patches):
    options = {"labels": ["fire"], "only": "test", "synthetic": True}
    add_source(patches, "flames", range(50, 53), relabel=lambda lines: lines[0], **options)
    result = evaluate("first", project=patches, part="test")
    assert (result.precision, result.map50) == pytest.approx((1, 1))
    assert result.by["class"]["smoke"].images == result.by["class"]["fire"].images - 3
    assert result.by["source"]["flames"].boxes == result.by["origin"]["synthetic"].images == 3
    assert result.by["origin"]["real"].images == result.images - 3


def test_test_does_not_move_the_threshold_and_its_mistakes_are_on_the_page(patches):
    threshold = evaluate("first", project=patches).threshold
    name = "&b;$x^$" if sys.platform == "win32" else "<b>&$x^$"  # Windows allows no < in a name
    add_source(patches, "decoys", range(50, 52), relabel=lambda _: "", only="test")
    add_source(patches, "unseen", range(52, 53), relabel=lambda lines: "".join(lines) + "0 .5 .9 .1 .1", only="test")
    add_run(patches, name)
    result = evaluate(name, project=patches, part="test", report=True)
    assert result.threshold == threshold
    assert (result.backgrounds, result.background_alarms) == (2, 1)
    assert result.by["source"]["unseen"].recall == pytest.approx(2 / 3)
    assert result.by["source"]["source"].precision == 1 > result.precision

    page = result.report.read_text()
    misses, false_alarms = page.partition("Worst misses")[2].split("Worst false alarms")
    assert (misses.count("<figure>"), false_alarms.count("<figure>")) == (1, 2)
    assert "unseen/images/place 52" in misses
    assert "decoys/images/place 51" in false_alarms
    assert name not in page
    assert html.escape(name) in page
    assert Image.open(result.report.with_name("curves.png")).format == "PNG"
    stored = json.loads(result.report.with_name("scores.json").read_text())
    assert (stored["format_version"], stored["map50"]) == (1, result.map50)
    assert stored["by"]["source"]["decoys"]["recall"] is None


def test_runs_are_compared_on_the_images_that_both_held_out(patches):
    before = len(read_manifest(patches).part("test"))
    add_source(patches, "later", range(50, 58))
    add_run(patches, "blind")
    result = compare("first", "blind", project=patches, part="test")
    assert result.images == before == len(read_manifest(patches).part("test")) - result.skipped
    assert result.skipped > 0
    assert (result.map50, result.against.map50, result.difference.map50) == pytest.approx((1, 0.5, 0.5))
    assert result.difference.intervals["map50"] == pytest.approx((0.5, 0.5))
    assert "excludes 0: R, mAP50, mAP50-95, missed detection rate." in "\n".join(result.describe())


def test_a_class_that_the_run_lacks_is_named_and_not_scored(patches):
    add_run(patches, "fire-only", classes=("fire",))
    result = evaluate("fire-only", project=patches)
    assert list(result.by["class"]) == ["fire"]
    assert any(note.endswith("detect it: smoke.") for note in result.notes)


@pytest.mark.parametrize(
    ("run", "part", "message"),
    [
        ("frist", "val", "Name one of cats, first"),
        ("first", "train", "not a held-out"),
        ("cats", "val", "detects cat,"),
    ],
)
def test_wrong_use_is_explained(patches, run, part, message):
    add_run(patches, "cats", classes=("cat",))
    with pytest.raises(InputError, match=message):
        evaluate(run, project=patches, part=part)
