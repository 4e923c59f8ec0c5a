"""The `train` program as real processes: one run is started, killed, resumed and asked for again."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from curate.manifest import read_manifest
from train.asca.run import Run
from train.cli import main

# Runs the program, but ends it with status 99 before it can look up a host, connect or start pip.
GUARDED = """
import os, sys
def guard(event, arguments):
    installs = event == "subprocess.Popen" and "install" in str(arguments[1])
    if installs or event in ("socket.getaddrinfo", "socket.connect"):
        os._exit(99)
sys.addaudithook(guard)
from train.cli import main
main()
"""
EPOCHS = 5


def python(code, *arguments):
    return [sys.executable, "-P", "-c", code, *map(str, arguments)]


def files(folder):
    return {
        path.relative_to(folder).as_posix(): path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()
    }


@pytest.fixture(scope="module")
def story(small_project, yolo26n, tmp_path_factory):
    project = shutil.copytree(small_project, tmp_path_factory.mktemp("story") / "project")
    (project / "train.py").write_text("raise SystemExit('the user\\'s train.py was imported')")
    home = tmp_path_factory.mktemp("home")
    # Ultralytics behaves differently when it sees pytest's variables, and the others are the program's to set.
    env = {key: value for key, value in os.environ.items() if not key.startswith(("PYTEST", "YOLO", "TORCH", "XDG"))}
    options = {"cwd": project, "env": env | {"HOME": str(home), "USERPROFILE": str(home)}, "text": True}
    command = python(GUARDED, "asca", "--manifest", "--weights", yolo26n[1], "--epochs", EPOCHS, "--imgsz", 64)
    command += ["--batch", "3", "--set", "lr0=0.005", "--stem", "literal", "--json"]
    run = Run(project / "runs/asca")
    before = files(project)

    with subprocess.Popen(command, **options) as first:
        while not run.checkpoint_path.exists():
            assert first.poll() is None
            time.sleep(0.02)
        first.kill()
    epochs_done = run.checkpoint()[1].epochs_done
    resumed = subprocess.run(command, capture_output=True, **options)
    assert resumed.returncode == 0, resumed.stderr
    finished = files(run.folder)
    again = subprocess.run(command[:-1], capture_output=True, **options)
    return SimpleNamespace(**locals())


def test_a_killed_run_resumes_after_its_last_epoch(story):
    trained = [line.split(":")[0] for line in story.resumed.stderr.splitlines() if line.startswith("Epoch")]
    logged = [line.split(",")[0] for line in (story.run.folder / "results.csv").read_text().splitlines()]

    assert trained == [f"Epoch {n}/{EPOCHS}" for n in range(story.epochs_done + 1, EPOCHS + 1)]
    assert logged == ["epoch", *"12345"]


def test_json_is_alone_on_standard_output(story):
    summary = json.loads(story.resumed.stdout)

    assert summary["parameters"] == 1_869_528
    assert summary["map50"] == story.run.best()[1].map50 >= summary["map50_95"]
    assert f"fills {summary['transferred']:.1%} of the parameters" in story.resumed.stderr
    assert (story.project / summary["weights"]).is_file()


def test_the_run_records_its_settings_and_manifest(story):
    settings = json.loads((story.run.folder / "run.json").read_text())

    assert settings["format_version"] == 1
    assert (settings["recipe"]["lr0"], settings["recipe"]["batch"]) == (0.005, 3)
    assert read_manifest(story.run.folder).part("train") == read_manifest(story.project).part("train")


def test_a_finished_run_is_reported_and_left_alone(story):
    assert story.again.returncode == 0
    assert "already finished" in story.again.stdout
    assert files(story.run.folder) | {".lock": 0} == story.finished | {".lock": 0}


def test_nothing_is_written_but_the_run_and_the_cache(story):
    changed = {name for name, _ in files(story.project).items() - story.before.items() if "/." not in f"/{name}"}
    kept = ("args.yaml", "images.jsonl", "manifest.json", "result.json", "results.csv", "run.json")

    assert changed == {f"runs/asca/{name}" for name in (*kept, "weights/best.safetensors")}
    assert list(files(story.home)) == [".cache/torch/hub/wildfire-curate/Ultralytics/settings.json"]


def test_help_imports_nothing_heavy():
    code = "import sys, train.cli; train.cli.main(standalone_mode=False); print(*sys.modules, file=sys.stderr)"
    result = subprocess.run(python(code, "asca", "--help"), capture_output=True, text=True, check=True)

    assert "warmup_bias_lr=0.1" in result.stdout
    assert not {"torch", "numpy", "cv2"} & set(result.stderr.split())


def test_without_the_extra_it_says_what_to_install():
    result = subprocess.run(python(f"import sys; sys.modules['torch'] = None{GUARDED}", "asca"), capture_output=True)

    assert result.returncode == 2
    assert b'pip install ".[train]"' in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--set lr0", "NAME=VALUE"),
        ("--set lr=0.1", "unknown field `lr`"),
        ("--set optimizer=auto", "optimizer"),
        ("--set lr0=nan", "lr0"),
        ("--epochs 0", "epochs"),
        ("--imgsz 100", "multiple of 32"),
        ("--weights nowhere.pt", "nowhere.pt is not a file"),
        ("--name ../elsewhere", "plain name"),
        ("--set amp=true --device cpu", "amp needs a CUDA GPU"),
        ("--device 0,1", "torchrun --standalone --nproc-per-node 2"),
        ("--device 99", "no device '99'"),
        ("--manifest nowhere", "nowhere"),
    ],
)
def test_a_mistake_gets_a_sentence_and_leaves_no_run(small_project, monkeypatch, arguments, message):
    monkeypatch.chdir(small_project)

    result = CliRunner().invoke(main, ["asca", "--weights", "none", *arguments.split()])

    assert result.exit_code == 2
    assert message in result.stderr
    assert not Path("runs").exists()
