import torch

from train.evaluation.gradcam import grad_cam


def test_each_class_lights_up_where_its_evidence_is():
    neck, head = torch.nn.AvgPool2d(8), torch.nn.Conv2d(3, 2, 1).requires_grad_(False)
    head.weight.copy_(9 * torch.eye(2, 3)[..., None, None])
    head.bias.fill_(-6)
    image = torch.zeros(1, 3, 32, 64)
    image[0, 0, 8:16, 8:16], image[0, 1, 16:24, 48:56], image[0, 2, :, 24:40] = 1, 0.5, 1

    heat, peaks = grad_cam(lambda images: head(neck(images)).flatten(2), [neck], image)

    torch.testing.assert_close(peaks, torch.tensor([3, -1.5]).sigmoid())
    for label in range(2):
        assert image[0, label].flatten()[heat[label].argmax()] > 0
        assert heat[label][image[0, 1 - label] + image[0, 2] > 0].max() == 0
    assert not neck._forward_hooks
