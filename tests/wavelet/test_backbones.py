import os

import numpy as np
import pytest
import safetensors.torch
import timm
import torch

from curate import InputError
from train.wavelet import backbones
from train.wavelet.backbones import ARCHITECTURES, Backbone, load_backbone
from train.wavelet.engine import _torch_runner, make_runner
from train.wavelet.settings import SMALLEST_SIDES


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_each_backbone_has_its_stated_width_at_its_smallest_side(name):
    with torch.device("meta"):
        backbone = Backbone(name, ARCHITECTURES[name].build().state_dict())
        side = SMALLEST_SIDES[name]
        assert backbone(torch.zeros(2, 3, side, side)).shape == (2, backbone.width)


def test_both_engines_give_the_features_of_the_network_in_the_file(weights):
    reference = timm.create_model("mobilenetv2_100", checkpoint_path=weights).eval()
    pictures = np.random.default_rng(0).random((3, 3, 32, 32), np.float32)
    mean, deviation = (torch.tensor(reference.pretrained_cfg[key]).view(3, 1, 1) for key in ("mean", "std"))
    with torch.no_grad():
        maps = reference.forward_features((torch.from_numpy(pictures) - mean) / deviation)
    backbone, cpu = load_backbone("mobilenet", weights), torch.device("cpu")
    for runner in (make_runner(backbone, 32, cpu), _torch_runner(backbone, cpu)):
        np.testing.assert_allclose(runner(pictures), maps.mean(dim=(2, 3)), atol=1e-3)


def test_a_folder_may_hold_a_torch_state_dict(weights, tmp_path):
    torch.save(safetensors.torch.load_file(weights), tmp_path / "mobilenetv2-ra.pth")
    assert load_backbone("mobilenet", tmp_path).digest() == load_backbone("mobilenet", weights).digest()
    with pytest.raises(InputError, match="holds no weights of alexnet"):
        load_backbone("alexnet", tmp_path)


def test_weights_that_do_not_fill_the_network_are_refused(weights, tmp_path):
    tensors = safetensors.torch.load_file(weights)
    del tensors["conv_head.weight"]
    safetensors.torch.save_file(tensors, tmp_path / "short.safetensors")
    torch.save([1, 2], tmp_path / "list.pth")
    torch.save(torch.zeros(2), tmp_path / "tensor.pth")
    for name in ("page.safetensors", "page.pth"):
        (tmp_path / name).write_text("<html>Sign in</html>")
    (tmp_path / "empty.pth").touch()
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match=f"{path.name} is not a complete state dict of mobilenet"):
            load_backbone("mobilenet", path)


def test_code_in_a_weights_file_is_not_run(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"conv_stem.weight": MakesFolder()}, tmp_path / "weights.pth")
    with pytest.raises(InputError):
        load_backbone("mobilenet", tmp_path / "weights.pth")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["mobilenet", "alexnet"])
def test_a_failed_download_says_what_to_do(name, monkeypatch, tmp_path):
    def offline(*_arguments, **_options):
        raise ConnectionError("no route")

    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(backbones, "hf_hub_download", offline)
    monkeypatch.setattr(torch.hub, "urlopen", offline)
    with pytest.raises(InputError, match=f"Cannot download the weights of {name} from .*no route.*--weights PATH"):
        load_backbone(name)
