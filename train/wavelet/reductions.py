"""Feature reduction. Each kind is fitted on training features, and is then a torch module that places any others."""

import numpy as np
import torch
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from torch import Tensor, nn

from curate.arrays import Floats, Integers
from train.wavelet.settings import Recipe, Reduction

LANDMARKS = 1024
SMALLEST_EIGENVALUE = 1e-5  # As a share of the largest. Below it lies rounding noise, which MDS would amplify.


class Projection(nn.Module):
    def __init__(self, mean: Tensor, axes: Tensor) -> None:
        super().__init__()
        self.mean, self.axes = nn.Buffer(mean.float()), nn.Buffer(axes.float())

    def forward(self, features: Tensor) -> Tensor:
        return (features - self.mean) @ self.axes


class LandmarkMDS(Projection):
    """Classical MDS of a sample, and any image placed by its dissimilarities to that (de Silva and Tenenbaum)."""

    def __init__(self, landmarks: Tensor, mean: Tensor, axes: Tensor) -> None:
        super().__init__(mean, axes)
        self.landmarks = nn.Buffer(landmarks)

    def forward(self, features: Tensor) -> Tensor:
        return super().forward(squared_dissimilarities(features, self.landmarks))


def squared_dissimilarities(features: Tensor, landmarks: Tensor) -> Tensor:
    """The dissimilarity is the angle between two rows of length 1. With their distance, MDS would be PCA."""
    return (features @ landmarks.T).clamp(-1, 1).acos().square()


def _fit_mds(features: Floats, _labels: Integers, recipe: Recipe) -> LandmarkMDS:
    chosen = np.random.default_rng(recipe.seed).permutation(len(features))[:LANDMARKS]
    landmarks = torch.from_numpy(features[chosen])
    squared = squared_dissimilarities(landmarks, landmarks).double()
    mean = squared.mean(dim=0)
    values, vectors = torch.linalg.eigh(-(squared - mean - mean[:, None] + mean.mean()) / 2)
    kept = torch.where(values > SMALLEST_EIGENVALUE * values[-1])[0].flip(0)[: recipe.dimensions]
    return LandmarkMDS(landmarks, mean, -vectors[:, kept] / (2 * values[kept].sqrt()))


def _fit_pca(features: Floats, _labels: Integers, recipe: Recipe) -> Projection:
    pca = _principal_components(features, recipe.dimensions, recipe.seed)
    return Projection(torch.from_numpy(pca.mean_), torch.from_numpy(pca.components_.T))


def _fit_lda(features: Floats, labels: Integers, recipe: Recipe) -> Projection:
    """Within the leading principal components: with more features than images, LDA alone separates by noise."""
    pca = _principal_components(features, min(recipe.dimensions, len(features) // 2), recipe.seed)
    lda = LinearDiscriminantAnalysis().fit(pca.transform(features), labels)
    return Projection(torch.from_numpy(pca.mean_), torch.from_numpy(pca.components_.T @ lda.scalings_))


def _principal_components(features: Floats, most: int, seed: int) -> PCA:
    count = min(most, len(features) - 1, features.shape[1])
    return PCA(count, svd_solver="randomized", iterated_power=3, random_state=seed).fit(features)


MODULES: dict[Reduction, type[nn.Module]] = {
    "mds": LandmarkMDS,
    "pca": Projection,
    "lda": Projection,
    "none": nn.Identity,
}
_FITTERS = {"mds": _fit_mds, "pca": _fit_pca, "lda": _fit_lda}


def fit_reduction(features: Floats, labels: Integers, recipe: Recipe) -> nn.Module:
    return nn.Identity() if recipe.reduction == "none" else _FITTERS[recipe.reduction](features, labels, recipe)
