import math

import pytest
import torch

from train.asca.blocks import FWAMSConv, FWSCSAttention
from train.asca.yolo.parts import DynamicSpatialAttention


def convolve(image, kernel, stride):
    """A zero-padded correlation of two lists of rows."""
    reach, height, width = len(kernel) // 2, len(image), len(image[0])
    return [
        [
            sum(
                weight * image[y + i - reach][x + j - reach]
                for i, row in enumerate(kernel)
                for j, weight in enumerate(row)
                if 0 <= y + i - reach < height and 0 <= x + j - reach < width
            )
            for x in range(0, width, stride)
        ]
        for y in range(0, height, stride)
    ]


def test_conv_by_hand():
    block = FWAMSConv(2, 2, stride=1).eval()
    with torch.no_grad():
        block.squeeze.weight.copy_(torch.tensor([2.0, -1.0]).view(1, 2, 1, 1))
        for branch in block.branches:
            branch.weight.fill_(1)
        block.pointwise.weight.copy_(torch.tensor([[1.0, 10, 100], [-1, 0, 0]]).view(2, 3, 1, 1))
        block.norm.running_mean.fill_(1)
        block.norm.running_var.fill_(4)
    x = torch.zeros(1, 2, 1, 5)
    x[0, :, 0, 0] = torch.tensor([2.0, 1.0])

    # The squeezed impulse is 3. The kernels carry it 1, 2 and 3 pixels far, giving 333, 333, 330, 300, 0.
    expected = torch.tensor([[166, 166, 164.5, 149.5, 0], [0, 0, 0, 0, 0]])
    torch.testing.assert_close(block(x)[0, :, 0], expected, rtol=1e-5, atol=0)


@pytest.mark.parametrize("stride", [1, 2])
def test_conv_follows_the_equations_with_any_weights(stride):
    torch.manual_seed(0)
    block = FWAMSConv(4, 5, stride).double().requires_grad_(False)
    x = torch.randn(1, 4, 8, 9, dtype=torch.float64)

    squeezed = torch.einsum("sc,chw->shw", block.squeeze.weight[..., 0, 0], x[0])
    scales = [
        convolve(squeezed[channel].tolist(), branch.weight[channel, 0].tolist(), stride)
        for branch in block.branches
        for channel in range(2)
    ]
    mixed = torch.einsum("os,shw->ohw", block.pointwise.weight[..., 0, 0], x.new_tensor(scales))
    variance, mean = torch.var_mean(mixed, dim=(1, 2), correction=0, keepdim=True)

    torch.testing.assert_close(block(x)[0], ((mixed - mean) / (variance + block.norm.eps).sqrt()).clamp(min=0))


def test_attention_by_hand():
    # Mean 2 and variance 3, so D is 1/sqrt(3) for the ones and sqrt(3) for the five.
    # The other channels and the other image must not enter those statistics.
    x = torch.arange(24.0).view(2, 3, 2, 2) ** 2
    x[1, 1] = torch.tensor([[1.0, 1.0], [1.0, 5.0]])
    low, high = (1 + math.tanh(d) * d for d in (1 / math.sqrt(3), math.sqrt(3)))

    torch.testing.assert_close(FWSCSAttention()(x)[1, 1], torch.tensor([[low, low], [low, 5 * high]]))


def test_attention_adds_epsilon_twice():
    x = torch.tensor([[[[-1e-3, 1e-3]]]], dtype=torch.float64)
    d = 1e-3 / (math.sqrt(1e-6 + 1e-6) + 1e-6)

    torch.testing.assert_close(FWSCSAttention()(x), x * (1 + math.tanh(d) * d), rtol=1e-9, atol=0)


def test_attention_passes_a_flat_channel_and_its_gradient():
    x = torch.full((1, 1, 3, 3), 7.0, requires_grad=True)
    y = FWSCSAttention()(x)
    y.sum().backward()

    assert torch.equal(y, x)
    assert torch.equal(x.grad, torch.ones_like(x))


def test_dynamic_attention_filters_each_image_with_its_own_kernel():
    torch.manual_seed(0)
    block, images = DynamicSpatialAttention(4).requires_grad_(False), torch.randn(2, 4, 5, 6)

    for image, result in zip(images, block(images), strict=True):
        kernel = block.kernel(image.mean((1, 2))).view(3, 3)
        gate = torch.tensor(convolve(image.mean(0).tolist(), kernel.tolist(), stride=1)).sigmoid()
        torch.testing.assert_close(result, image * gate)
