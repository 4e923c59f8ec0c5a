"""Two processes under torchrun, on the CPU and over gloo on loopback. Each builds its own trainer and model."""

import json
import os
import shutil
import socket
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file

from curate.errors import InputError
from curate.manifest import read_manifest
from train.asca.training import load_model, train_asca

# The `train` program, which also leaves each process's images and last weights in its working folder.
WATCHED = """
import json, os, pathlib
from safetensors.torch import save_file
from train.asca.yolo.trainer import Trainer
from train.cli import main

seen, preprocess = [], Trainer.preprocess_batch
Trainer.preprocess_batch = lambda self, batch: seen.extend(batch["im_file"]) or preprocess(self, batch)
def final_eval(self):
    pathlib.Path(f"seen{os.environ['RANK']}.json").write_text(json.dumps(seen))
    weights = {name: weight.detach().contiguous() for name, weight in self.detector.named_parameters()}
    save_file(weights, f"weights{os.environ['RANK']}.safetensors")
Trainer.final_eval = final_eval
main()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="names the loopback interface")
def test_two_processes_share_the_images_and_one_model(small_project, tmp_path):
    project = shutil.copytree(small_project, tmp_path / "project")
    (project / "train.py").write_text("raise SystemExit('imported')")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    torchrun = [sys.executable, "-P", "-m", "torch.distributed.run", "--nproc-per-node=2", "--no-python"]
    torchrun += ["--master-addr=127.0.0.1", f"--master-port={port}", "--local-addr=127.0.0.1"]
    arguments = "asca --weights none --epochs 2 --imgsz 64 --batch 4 --set nbs=4 --device cpu --json"

    result = subprocess.run(
        [*torchrun, sys.executable, "-P", "-c", WATCHED, *arguments.split()],
        cwd=project,
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"},
        capture_output=True,
        text=True,
        timeout=120,
    )

    assert result.returncode == 0, result.stderr
    assert load_model(project / json.loads(result.stdout)["run"]).variant.name == "asca"
    assert result.stderr.count("Epoch 2/2") == 1
    images = len(read_manifest(project).part("train"))
    first, second = (json.loads((project / f"seen{rank}.json").read_text())[: -(-images // 2)] for rank in (0, 1))
    assert len(set(first)) < len({*first, *second}) == images
    torch.testing.assert_close(*(load_file(project / f"weights{rank}.safetensors") for rank in (0, 1)), rtol=0, atol=0)


def test_a_batch_must_divide_among_the_processes(small_project, monkeypatch):
    monkeypatch.setattr("train.asca.training.PROCESSES", 3)

    with pytest.raises(InputError, match="3 processes cannot share a batch of 4"):
        train_asca(small_project, weights=None)
