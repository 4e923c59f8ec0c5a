import shutil
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import ModuleType

import pytest
import torch
from click.testing import CliRunner
from safetensors.torch import save_file
from ultralytics.nn.tasks import DetectionModel

from curate.errors import InputError
from train.asca import weights
from train.asca.settings import Variant
from train.asca.weights import fetch_pretrained, read_weights, transfer_weights
from train.asca.yolo.model import build_model
from train.cli import main


@pytest.fixture
def model():
    return build_model(("fire", "smoke"), Variant())


def test_a_checkpoint_reads_as_its_state_dict(yolo26n):
    source, path = yolo26n

    torch.testing.assert_close(read_weights(path), dict(source.state_dict()), check_dtype=False, rtol=0, atol=0)


def test_transfer_fills_the_stock_layers_and_keeps_the_size(yolo26n, model):
    source, path = yolo26n
    theirs = source.state_dict()

    share = transfer_weights(path, model)

    copied = {name: p.numel() for name, p in model.named_parameters() if name in theirs and p.equal(theirs[name])}
    assert share == sum(copied.values()) / sum(p.numel() for p in model.parameters())
    assert {int(name.split(".")[1]) for name in copied} == {0, 2, 4, 6, 8, 9, 10, 13, 16, 19, 22, 23}
    assert model.model[0].bn.running_var.equal(source.model[0].bn.running_var)
    assert model.count_parameters() == 1_869_810


@pytest.mark.parametrize(("name", "save"), [("own.safetensors", save_file), ("own.pt", torch.save)])
def test_our_own_state_dict_transfers_whole(tmp_path, model, name, save):
    save(model.state_dict(), tmp_path / name)

    assert transfer_weights(tmp_path / name, model) == 1


def test_another_network_is_refused(tmp_path, model):
    torch.save({"model": DetectionModel("yolo26s.yaml", verbose=False)}, tmp_path / "s.pt")

    with pytest.raises(InputError, match=r"s\.pt fits only \d%"):
        transfer_weights(tmp_path / "s.pt", model)


@pytest.mark.parametrize("name", ["bad.pt", "bad.safetensors"])
@pytest.mark.parametrize("length", [0, 3, 100_000])
def test_a_damaged_file_is_named(tmp_path, yolo26n, name, length):
    (tmp_path / name).write_bytes(yolo26n[1].read_bytes()[:length])

    with pytest.raises(InputError, match=f"{name} is damaged"):
        read_weights(tmp_path / name)


def test_a_checkpoint_cannot_call_a_function(tmp_path):
    (tmp_path / "precious").mkdir()

    class Payload:
        def __reduce__(self):
            return shutil.rmtree, (str(tmp_path / "precious"),)

    torch.save({"model": {"w": torch.ones(1)}, "extra": Payload()}, tmp_path / "x.pt")

    assert list(read_weights(tmp_path / "x.pt")) == ["w"]
    assert (tmp_path / "precious").exists()


def test_a_checkpoint_cannot_import_a_users_script(tmp_path, monkeypatch):
    script = ModuleType("my_training")
    script.Net = type("Net", (torch.nn.Linear,), {"__module__": "my_training"})
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "my_training", script)
        torch.save({"model": script.Net(1, 1)}, tmp_path / "x.pt")
    (tmp_path / "my_training.py").write_text("raise SystemExit('imported')")
    monkeypatch.syspath_prepend(tmp_path)

    assert list(read_weights(tmp_path / "x.pt")) == ["weight", "bias"]


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A loopback stand-in for the release page. It gives each of its `answers` once."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body, missing_bytes = server.answers.pop(0)
            self.send_response(status)
            self.send_header("Content-Length", str(len(body) + missing_bytes))
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        monkeypatch.setenv("TORCH_HOME", str(tmp_path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(weights, "PRETRAINED_URL", f"http://127.0.0.1:{server.server_port}/{{file}}")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_pretrained_weights_are_downloaded_once(server, yolo26n):
    data = yolo26n[1].read_bytes()
    server.answers = [(200, data, 0), (404, b"", 0)]

    assert fetch_pretrained().read_bytes() == fetch_pretrained().read_bytes() == data
    assert len(server.answers) == 1


@pytest.mark.parametrize("answer", [(404, b"", 0), (200, b"PK", 100), (200, b"<html>Sign in</html>", 0)])
def test_a_failed_download_names_both_ways_out_and_leaves_nothing(server, small_project, tmp_path, monkeypatch, answer):
    server.answers = [answer]
    monkeypatch.chdir(tmp_path)

    result = CliRunner().invoke(main, ["asca", "--manifest", str(small_project)])

    assert result.exit_code == 2
    assert "--weights PATH" in result.stderr
    assert "--weights none" in result.stderr
    assert not list(tmp_path.iterdir())
