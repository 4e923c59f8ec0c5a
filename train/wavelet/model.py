"""The whole method as one torch module, from pixels to class probabilities."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from curate.arrays import Floats
from train.tensors import Tensors
from train.wavelet import classifiers, reductions
from train.wavelet.backbones import Backbone
from train.wavelet.bands import SubBands
from train.wavelet.settings import Recipe

BAND_WEIGHTS = (2.0, 1.0, 1.0, 1.0)  # The approximation tells more than any one detail.
ROWS_AT_ONCE = 512


class Fusion(nn.Module):
    """Joins an image's bands into one row of length 1, in which each band has a fixed share."""

    def __init__(self, bands: int) -> None:
        super().__init__()
        weights = torch.tensor(BAND_WEIGHTS[:bands]).view(-1, 1)
        self.weights = nn.Buffer(weights / weights.norm(), persistent=False)

    def forward(self, features: Tensor) -> Tensor:
        lengths = features.square().sum(dim=2, keepdim=True).clamp(min=1e-24).sqrt()
        return (features / lengths * self.weights).flatten(1)


class Extractor(nn.Module):
    """From (N, 3, imgsz, imgsz) to (N, bands, width), which `fuse` then joins."""

    def __init__(self, recipe: Recipe, backbone: Backbone) -> None:
        super().__init__()
        self.recipe, self.bands, self.backbone = recipe, SubBands(recipe), backbone
        self.shape, self.fuse = (self.bands.count, backbone.width), Fusion(self.bands.count)

    def forward(self, images: Tensor) -> Tensor:
        features: Tensor = self.backbone(self.bands(images))
        return features.reshape(-1, *self.shape)


class WaveletClassifier(nn.Module):
    """From (N, 3, side, side) RGB between 0 and 1 to (N, classes) probabilities."""

    def __init__(
        self, extractor: Extractor, reduction: nn.Module, classifier: nn.Module, classes: Sequence[str], positive: str
    ) -> None:
        super().__init__()
        self.extractor, self.reduction, self.classifier = extractor, reduction, classifier
        self.classes, self.positive, self.side = tuple(classes), positive, extractor.recipe.imgsz
        self.eval()

    @classmethod
    def restore(cls, state: Tensors, recipe: Recipe, classes: Sequence[str], positive: str) -> "WaveletClassifier":
        """The inverse of `state_dict`."""

        def under(prefix: str) -> Tensors:
            return {key.removeprefix(prefix): tensor for key, tensor in state.items() if key.startswith(prefix)}

        return cls(
            Extractor(recipe, Backbone(recipe.backbone, under("extractor.backbone.network."))),
            reductions.MODULES[recipe.reduction](**under("reduction.")),
            classifiers.MODULES[recipe.classifier](**under("classifier.")),
            classes,
            positive,
        )

    def forward(self, images: Tensor) -> Tensor:
        probabilities: Tensor = self.classifier(self.reduction(self.extractor.fuse(self.extractor(images))))
        return probabilities

    def count_parameters(self) -> int:
        """The backbone's weights, and every number that the reduction and the classifier keep."""
        fitted = [*self.reduction.state_dict().values(), *self.classifier.state_dict().values()]
        return sum(tensor.numel() for tensor in (*self.extractor.parameters(), *fitted))


@torch.inference_mode()
def apply(stage: nn.Module, rows: Floats) -> Floats:
    """A few rows at a time, so that their distances to all examples are never held at once."""
    return np.concatenate([stage(chunk) for chunk in torch.split(torch.from_numpy(rows), ROWS_AT_ONCE)])
