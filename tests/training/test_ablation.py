import csv
import json
import shutil
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from train.asca import ablation
from train.asca.ablation_tables import Estimate
from train.asca.run import Run
from train.asca.yolo.trainer import Trainer
from train.cli import main

RECIPE = "--weights none --epochs 1 --imgsz 64 --batch 16"


def seeds(values, interval=None):
    return [SimpleNamespace(map50=value, intervals={"map50": interval} if interval else {}) for value in values]


def test_the_interval_over_seeds_is_students():
    estimate = Estimate.of("map50", seeds([0.1, 0.2, 0.3], (0.05, 0.4)))
    margin = 4.303 * 0.1 / 3**0.5

    assert estimate.over_seeds == pytest.approx((0.2 - margin, 0.2 + margin), abs=1e-4)
    assert estimate.over_scenes == pytest.approx((0.05, 0.4))


@pytest.mark.parametrize(
    ("values", "over_scenes", "verdict"),
    [
        ([0.10, 0.11, 0.12], (0.05, 0.2), "better"),
        ([-0.10, -0.11, -0.12], (-0.2, -0.05), "worse"),
        ([0.10, 0.11, 0.12], (-0.01, 0.2), "unclear"),
        ([0.01, 0.11, 0.21], (0.05, 0.2), "unclear"),
        ([0.10], (0.05, 0.2), "unknown"),
        ([0.10, 0.11, 0.12], None, "unknown"),
    ],
)
def test_a_difference_counts_only_if_seeds_and_scenes_agree(values, over_scenes, verdict):
    assert Estimate.of("map50", seeds(values, over_scenes)).verdict == verdict


def test_it_resumes_and_tabulates(small_project, tmp_path, monkeypatch):
    def train(trainer, stock=Trainer.train):
        started.append(trainer.run.folder.name)
        if len(started) == 3:
            raise KeyboardInterrupt
        stock(trainer)

    started = []
    monkeypatch.setattr(Trainer, "train", train)
    monkeypatch.chdir(shutil.copytree(small_project, tmp_path / "project"))
    command = f"ablate yolo26n asca --seeds 0,1 --name =a {RECIPE} --json"
    assert CliRunner().invoke(main, command).exit_code == 1

    result = CliRunner().invoke(main, command)

    assert result.exit_code == 0, result.stderr
    names = [f"=a-{variant}-seed{seed}" for seed in (0, 1) for variant in ("yolo26n", "asca")]
    assert started == [*names[:3], *names[2:]]
    settings = [Run(tmp_path / "project/runs" / name).settings() for name in names]
    assert [f"=a-{each.variant.name}-seed{each.recipe.seed}" for each in settings] == names
    summary = json.loads(result.stdout)
    baseline, asca = summary["rows"]
    assert (baseline["parameters"], asca["parameters"]) == (2_375_226, 1_869_810)
    assert (list(baseline["differences"]), list(asca["differences"])) == ([], ["map50", "map50_95"])
    lines = list(csv.DictReader((tmp_path / "project" / summary["csv"]).read_text("utf-8-sig").splitlines()))
    values = {(line["variant"], line["quantity"]): float(line["value"]) for line in lines}
    assert values["asca", "gflops"] == asca["gflops"] < values["yolo26n", "gflops"]
    markdown = (tmp_path / "project" / summary["markdown"]).read_text("utf-8")
    assert all(text in markdown for text in ("| 2.375", "| 1.870", "Differences from yolo26n", "too few"))


def test_differences_pair_each_run_with_the_baseline_of_its_seed(small_project, monkeypatch, tmp_path):
    def scores(value):
        return dict.fromkeys(("precision", "recall", "map50", "map50_95"), value) | {"intervals": {}}

    def evaluate(run, **_):
        facts = dict.fromkeys(("parameters", "gflops", "fps", "images", "groups", "imgsz", "device"), 1)
        return SimpleNamespace(run=run, notes=[], **facts, **scores(worth[run.name]))

    def compare(run, against, **_):
        return SimpleNamespace(difference=SimpleNamespace(**scores(worth[run.name] - worth[against.name])))

    worth = {"a-asca-seed3": 0.5, "a-asca-seed7": 0.25, "a-yolo11n-seed3": 0.75, "a-yolo11n-seed7": 0.125}
    project = shutil.copytree(small_project, tmp_path / "project")
    (project / "runs").mkdir()
    monkeypatch.setattr(ablation, "train_asca", lambda project, name, **_: SimpleNamespace(run=project / name))
    monkeypatch.setattr(ablation, "evaluate", evaluate)
    monkeypatch.setattr(ablation, "compare", compare)

    result = ablation.ablate(["asca", "yolo11n"], seeds=[3, 7], name="a", project=project)

    assert result.rows[1].differences["map50"].by_seed == [0.25, -0.125]
    assert "0.375 ± 0.177" in result.markdown.read_text("utf-8")
    assert "1,yolo11n,map50_difference,0.0625," in result.csv.read_text("utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("asca --table 2", "not both"),
        ("asca yolo26n+nothing", "names no variant"),
        ("--seeds 0,x", "whole numbers"),
        ("--seeds 0,-1", "seed"),
        ("--set seed=3", "--seeds"),
        ("--table 6 --weights data_manifests/manifest.json", "several networks"),
    ],
)
def test_a_mistake_is_found_before_anything_trains(small_project, monkeypatch, arguments, message):
    monkeypatch.chdir(small_project)

    result = CliRunner().invoke(main, f"ablate {RECIPE} {arguments}")

    assert result.exit_code == 2
    assert message in result.stderr
    assert not (small_project / "runs").exists()
