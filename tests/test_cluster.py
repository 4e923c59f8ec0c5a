"""A real Dask scheduler and two worker processes on loopback."""

import json
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest
from distributed import Client

import curate
from curate import InputError, cluster
from tests.helpers import command, flight, run, snapshot, stills, write_video, yolo_source

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


class Cluster(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, details = folder, folder / "scheduler.json"
        self._start("scheduler", "--port", "0", "--scheduler-file", details)
        self.client = self.enter_context(Client(scheduler_file=str(details), set_as_default=False, timeout=120))
        self.address = json.loads(details.read_text())["address"]

    def add_workers(self, *names):
        count = len(self.client.nthreads()) + len(names)
        options = "worker", self.address, "--no-nanny", "--nthreads", "1"
        workers = {name: self._start(*options, "--name", name) for name in names}
        self.client.wait_for_workers(count, timeout=120)
        return workers

    def is_midway(self, name):
        """Whether that worker has finished some tasks and holds others."""

        def check(dask_worker):
            state = dask_worker.state
            return dask_worker.name == name and state.executed_count > 1 and state.executing_count > 0

        return any(self.client.run(check).values())

    def _start(self, *arguments):
        process = subprocess.Popen([sys.executable, "-m", "dask", *map(str, arguments), *LOOPBACK], cwd=self.folder)
        self.enter_context(process)
        self.callback(process.kill)
        return process


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as started:
        started.add_workers("steady")
        yield started


def test_the_bytes_are_those_of_a_local_run_though_a_worker_is_killed(dask, split_demo, project):
    doomed = dask.add_workers("doomed")["doomed"]
    shutil.copytree(split_demo / "sources", project / "sources")

    assert run(project, "ingest", "sources/flights", "sources/stills", "--scheduler", dask.address).returncode == 0
    with subprocess.Popen(command(project, "split", "--scheduler", dask.address)) as split:
        while not dask.is_midway("doomed"):
            assert split.poll() is None, "the split ended before the worker was seen at work"
            time.sleep(0.01)
        doomed.kill()

    assert split.returncode == 0
    for folder in ("data_manifests", "dataset"):
        assert snapshot(project / folder) == snapshot(split_demo / folder)


def test_zips_videos_and_resized_images_are_measured_only_on_the_cluster(dask, tmp_path, monkeypatch):
    archive = shutil.make_archive(tmp_path / "stills", "zip", yolo_source(tmp_path / "s", stills(5)))
    video = write_video(tmp_path / "clip.mp4", flight(100, 20))

    def curated(project):
        curate.ingest([archive, video], project=project, missing_labels="background")
        curate.split(project=project, resize=128)
        return snapshot(project / "data_manifests"), curate.audit(project / "dataset")

    local = curated(tmp_path / "local")
    monkeypatch.delattr("curate.groups.pictures.search.detect_keypoints")
    monkeypatch.delattr("curate.groups.pictures.search.shared_ground")
    with curate.use_cluster(dask.address):
        assert curated(tmp_path / "shared") == local


def test_a_worker_with_other_code_is_refused(dask, monkeypatch):
    monkeypatch.setattr(cluster, "_release", lambda: "curate of last year")
    with pytest.raises(InputError, match="this command curate of last year"), curate.use_cluster(dask.address):
        pass


def test_an_address_where_no_scheduler_answers_is_named(monkeypatch):
    monkeypatch.setattr(cluster, "SECONDS_TO_CONNECT", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(InputError, match=f"No Dask scheduler answers at {address}"), curate.use_cluster(address):
            pass
