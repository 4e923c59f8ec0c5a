"""The classical classifiers (section 3.3 of the paper).

Each is fitted once and kept as a torch module from points to class probabilities, so that it is saved without a
pickle and exported with the rest. The labels run from 0, and each occurs.
"""

import numpy as np
import torch
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from torch import Tensor, nn
from torch.nn.functional import one_hot

from curate.arrays import Floats, Integers
from train.wavelet.settings import Classifier, Recipe


class LinearSVM(nn.Module):
    """Its probabilities are a softmax of the margins. They rank images, and are not calibrated."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.weight, self.bias = nn.Buffer(weight.float()), nn.Buffer(bias.float())

    def forward(self, points: Tensor) -> Tensor:
        return nn.functional.linear(points, self.weight, self.bias).softmax(dim=1)


class NearestNeighbours(nn.Module):
    """Its probabilities are the shares of the votes."""

    def __init__(self, examples: Tensor, votes: Tensor, neighbours: Tensor) -> None:
        super().__init__()
        self.examples, self.votes, self.neighbours = nn.Buffer(examples), nn.Buffer(votes), nn.Buffer(neighbours)
        self.half_squares = nn.Buffer(examples.square().sum(dim=1) / 2, persistent=False)
        self.count = int(neighbours)

    def forward(self, points: Tensor) -> Tensor:
        closeness = points @ self.examples.T - self.half_squares  # In the order of the distances.
        return self.votes[closeness.topk(self.count).indices].mean(dim=1)


class DecisionTree(nn.Module):
    """A leaf is its own child, so every point takes `depth` steps and the graph has no branches."""

    def __init__(self, feature: Tensor, threshold: Tensor, children_of: Tensor, shares: Tensor, depth: Tensor) -> None:
        super().__init__()
        self.feature, self.threshold = nn.Buffer(feature), nn.Buffer(threshold)
        self.children_of, self.shares, self.depth = nn.Buffer(children_of), nn.Buffer(shares), nn.Buffer(depth)
        self.steps = int(depth)

    def forward(self, points: Tensor) -> Tensor:
        node = torch.zeros_like(points[:, :1], dtype=torch.int64)
        for _ in range(self.steps):
            goes_right = points.gather(1, self.feature[node]) > self.threshold[node]
            node = self.children_of[2 * node + goes_right.long()]
        return self.shares[node[:, 0]]


def _fit_svm(points: Floats, labels: Integers, recipe: Recipe) -> LinearSVM:
    # Centred and scaled as a whole, so that one cost suits every reduction.
    mean, scale = points.mean(axis=0), np.sqrt(points.var(axis=0).sum()) or 1
    svm = LinearSVC(C=recipe.cost, dual=False, class_weight="balanced").fit((points - mean) / scale, labels)
    weight = svm.coef_ / scale
    bias = svm.intercept_ - weight @ mean
    if len(weight) == 1:  # Two classes share one margin.
        weight, bias = np.concatenate([-weight, weight]), np.concatenate([-bias, bias])
    return LinearSVM(torch.from_numpy(weight), torch.from_numpy(bias))


def _fit_knn(points: Floats, labels: Integers, recipe: Recipe) -> NearestNeighbours:
    votes = one_hot(torch.from_numpy(labels)).float()
    return NearestNeighbours(torch.from_numpy(points), votes, torch.tensor(min(recipe.neighbours, len(points))))


def _fit_tree(points: Floats, labels: Integers, recipe: Recipe) -> DecisionTree:
    tree = DecisionTreeClassifier(random_state=recipe.seed).fit(points, labels).tree_
    children = np.column_stack([tree.children_left, tree.children_right])
    children = np.where(children < 0, np.arange(tree.node_count)[:, None], children)
    return DecisionTree(
        feature=torch.tensor(tree.feature.clip(0), dtype=torch.int64),
        threshold=torch.tensor(tree.threshold, dtype=torch.float32),
        children_of=torch.tensor(children.ravel(), dtype=torch.int64),
        shares=torch.tensor(tree.value[:, 0], dtype=torch.float32),
        depth=torch.tensor(tree.max_depth),
    )


MODULES: dict[Classifier, type[nn.Module]] = {"svm": LinearSVM, "knn": NearestNeighbours, "tree": DecisionTree}
_FITTERS = {"svm": _fit_svm, "knn": _fit_knn, "tree": _fit_tree}


def fit_classifier(points: Floats, labels: Integers, recipe: Recipe) -> nn.Module:
    return _FITTERS[recipe.classifier](points, labels, recipe)
