"""The commands on a network that was really trained."""

import json
import shutil
import subprocess

import pytest
from click.testing import CliRunner
from PIL import Image

from tests.training.projects import make_project
from tests.training.test_cli import GUARDED, python
from train.asca.training import train_asca
from train.cli import main


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    project = make_project(tmp_path_factory.mktemp("trained"))
    summary = train_asca(project, weights=None, overrides={"epochs": 1, "imgsz": 64, "batch": 8}, device="cpu")
    return project, summary


@pytest.fixture
def train(trained, monkeypatch):
    monkeypatch.chdir(trained[0])
    return lambda *arguments: CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def test_eval_prints_one_object_offline_and_beside_a_train_py(trained):
    project, summary = trained
    (project / "train.py").write_text("raise SystemExit('imported')")
    done = subprocess.run(python(GUARDED, "eval", "runs/asca", "--json"), cwd=project, capture_output=True, check=False)
    assert (done.returncode, done.stderr) == (0, b"")
    result = json.loads(done.stdout)
    assert result["parameters"] == summary.parameters
    assert 0 <= result["map50_95"] <= result["map50"] <= 1
    assert min(result["gflops"], result["fps"]) > 0
    assert result["intervals"] == {}
    assert (project / result["report"]).is_file()


def test_a_run_does_not_differ_from_itself(train):
    printed = train("eval", "asca", "--against", "asca", "--part", "test").stdout
    assert "+0.000  too few groups" in next(line for line in printed.splitlines() if "mAP50-95" in line)


def test_explain_draws_a_row_for_each_run_and_keeps_equal_names_apart(train, trained, tmp_path):
    first, second, *_ = sorted((trained[0] / "dataset/images/train").iterdir())
    images = [first, shutil.copy(second, tmp_path / first.name)]
    alone = json.loads(train("explain", "asca", *images, "--json").stdout)["pictures"]
    assert len(set(alone)) == 2
    train("explain", "asca", first, "--against", "runs/asca", "--out", tmp_path / "rows")
    (both,) = (tmp_path / "rows").iterdir()
    assert Image.open(both).height == pytest.approx(2 * Image.open(alone[0]).height, abs=2)


def test_explain_names_a_file_that_is_no_image(train):
    result = train("explain", "asca", "dataset/data.yaml")
    assert result.exit_code == 2
    assert "data.yaml cannot be read: not an image" in result.stderr
