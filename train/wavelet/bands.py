"""The one-level 2D wavelet transform (section 3.2 of the paper), in operations that any runtime has."""

import numpy as np
import pywt
import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate

from train.wavelet.settings import Recipe

DETAIL_GAIN = 4  # Details are faint. Unamplified, they are a flat grey to a network trained on photographs.


class WaveletTransform(nn.Module):
    """`pywt.dwt2` with symmetric borders, which is also MATLAB's default.

    The transform is linear and separable, so transforming the identity gives its matrices, borders included.
    """

    def __init__(self, wavelet: str, side: int) -> None:
        super().__init__()
        low, high = pywt.dwt(np.eye(side, dtype=np.float32), wavelet, "symmetric", axis=0)
        self.filters = nn.Buffer(torch.from_numpy(np.concatenate([low, high])), persistent=False)
        self.half_side = len(low)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The approximation, and the horizontal, vertical and diagonal details."""
        quadrants, n = self.filters @ images @ self.filters.T, self.half_side
        return quadrants[..., :n, :n], quadrants[..., n:, :n], quadrants[..., :n, n:], quadrants[..., n:, n:]


class SubBands(nn.Module):
    """Turns each image into `count` pictures for the backbone: its four sub-bands, or without a wavelet, itself."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.transform = None if recipe.wavelet == "none" else WaveletTransform(recipe.wavelet, recipe.imgsz)
        self.count, self.side = 4 if self.transform else 1, recipe.band_side

    def forward(self, images: Tensor) -> Tensor:
        """From (N, 3, imgsz, imgsz) to (N * count, 3, side, side), both from 0 to 1."""
        if self.transform:
            approximation, *details = (band / 2 for band in self.transform(images))  # The transform doubles levels.
            bands = [approximation, *(0.5 + DETAIL_GAIN * detail for detail in details)]
            images = torch.stack(bands, dim=1).flatten(0, 1).clamp(0, 1)
        resized: Tensor = interpolate(images, (self.side, self.side), mode="bilinear")
        return resized
