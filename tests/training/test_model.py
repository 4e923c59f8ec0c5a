import pytest
import torch
from torch import nn
from ultralytics.cfg import get_cfg
from ultralytics.nn.tasks import DetectionModel

from train.asca.blocks import FWAMSConv, FWSCSAttention
from train.asca.loss import Pairs, fwasiou
from train.asca.settings import Variant
from train.asca.yolo.model import build_model

CLASSES = ("fire", "smoke")


@pytest.fixture
def model():
    torch.manual_seed(0)
    model = build_model(CLASSES, Variant())
    model.args = get_cfg()
    return model


@pytest.fixture
def batch():
    return {
        "img": torch.rand(2, 3, 128, 128),
        "batch_idx": torch.tensor([0.0, 1.0]),
        "cls": torch.tensor([[0.0], [1.0]]),
        "bboxes": torch.tensor([[0.5, 0.5, 0.3, 0.6], [0.4, 0.6, 0.7, 0.3]]),
    }


@pytest.mark.parametrize(
    ("stem", "layers", "parameters"),
    [("colour", [1, 3, 5, 7, 17, 20], 1_869_810), ("literal", [0, 1, 3, 5, 7, 17, 20], 1_869_528)],
)
def test_size_is_the_papers(stem, layers, parameters):
    model = build_model(CLASSES, Variant(stem=stem))

    assert [i for i, layer in enumerate(model.model) if isinstance(layer, FWAMSConv)] == layers
    assert model.count_parameters() == parameters


def test_all_batch_norms_have_the_stock_settings(model):
    assert {(m.eps, m.momentum) for m in model.modules() if isinstance(m, nn.BatchNorm2d)} == {(1e-3, 0.03)}


def test_attention_follows_each_fusion_layer_and_no_other(model, batch):
    attended = []
    for index, layer in enumerate(model.model[:-1]):
        layer.register_forward_hook(lambda layer, inputs, output, index=index: check(index, layer, inputs, output))

    def check(index, layer, inputs, output):
        plain = layer.forward(*inputs)
        if not torch.equal(output, plain):
            assert torch.equal(output, FWSCSAttention()(plain))
            attended.append(index)

    model(batch["img"])

    assert attended == [13, 16, 19, 22]


def test_prediction_needs_no_nms_also_when_fused(model, batch):
    detections, _ = model.eval()(batch["img"])
    fused, _ = model.fuse()(batch["img"])

    assert detections.shape == (2, 300, 6)
    assert model.model[-1].cv2 is None
    torch.testing.assert_close(fused[..., 4], detections[..., 4])


def test_a_yaml_in_the_working_folder_is_not_read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("yolo26.yaml", "yolo26n.yaml"):
        (tmp_path / name).write_text("backbone: mine")

    assert len(build_model(CLASSES, Variant()).model) == 24


@pytest.mark.parametrize("branch", ["one2many", "one2one"])
def test_fwasiou_is_the_box_loss_of_each_branch(model, batch, branch):
    predictions = model(batch["img"])[branch]
    stock = getattr(DetectionModel.init_criterion(model), branch)
    seen = []
    stock.bbox_loss.register_forward_pre_hook(lambda _, inputs: seen.extend(inputs))
    _, stock_terms = stock.loss(predictions, batch)
    _, predicted, _, true, scores, total_score, assigned, *_ = seen
    overlap = fwasiou(Pairs(predicted[assigned], true[assigned], image_diagonal=1))
    expected = ((1 - overlap) * scores.sum(-1)[assigned]).sum() / total_score

    _, terms = getattr(model.init_criterion(), branch).loss(predictions, batch)

    assert terms["box_loss"].item() == pytest.approx(model.args.box * expected.item())
    assert terms["box_loss"].item() != pytest.approx(stock_terms["box_loss"].item(), rel=1e-3)
    assert (terms["cls_loss"], terms["l1_loss"]) == (stock_terms["cls_loss"], stock_terms["l1_loss"])


def test_the_box_loss_trains_both_heads_and_the_new_blocks(model, batch):
    (box_loss, _, _), _ = model(batch)
    box_loss.backward()

    head = model.model[-1]
    for part in (head.cv2, head.one2one_cv2, *model.model[1].children()):
        assert sum(parameter.grad.abs().sum() for parameter in part.parameters()) > 0


def test_a_batch_of_background_has_no_box_loss(model, batch):
    (box_loss, class_loss, _), _ = model({key: value if key == "img" else value[:0] for key, value in batch.items()})

    assert box_loss == 0
    assert 0 < class_loss < float("inf")
