"""Cross-validation: every image gets an answer from a reduction and a classifier that were fitted without it."""

from collections.abc import Sequence

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from curate.arrays import Floats, Integers
from curate.errors import InputError
from curate.terminal import progress
from train.wavelet.classifiers import fit_classifier
from train.wavelet.examples import Examples
from train.wavelet.labels import FEWEST_EXAMPLES
from train.wavelet.model import apply
from train.wavelet.reductions import fit_reduction
from train.wavelet.settings import FOLDINGS, Folding, Recipe

Fold = tuple[Integers, Integers]  # the images to fit on, and those to answer for


def plan_folds(
    examples: Examples, foldings: Sequence[Folding], most: int, seed: int
) -> tuple[dict[Folding, list[Fold]], list[str]]:
    """The folds of each kind that can be made, and a note on each kind that cannot."""
    if most < 2 or set(foldings) - set(FOLDINGS):
        raise InputError("Cross-validation needs --folds of at least 2, by groups or at random.")
    plans = {folding: make_folds(examples, folding, most, seed) for folding in foldings}
    notes = [
        f"No cross-validation {FOLDINGS[folding]}: train has too few {'groups' if folding == 'groups' else 'images'} "
        "of some class."
        for folding, plan in plans.items()
        if not plan
    ]
    return {folding: plan for folding, plan in plans.items() if plan}, notes


def make_folds(examples: Examples, folding: Folding, most: int, seed: int) -> list[Fold]:
    """Folds with like shares of each class. Fewer than `most` if a class is too rare for that, and perhaps none."""
    labels = examples.labels
    units = np.asarray(examples.groups) if folding == "groups" else np.arange(len(labels))
    count = min(most, *(len(set(units[labels == label])) for label in np.unique(labels)))
    if count < 2:
        return []
    if folding == "groups":
        folds = list(StratifiedGroupKFold(count, shuffle=True, random_state=seed).split(labels, labels, units))
    else:
        folds = list(StratifiedKFold(count, shuffle=True, random_state=seed).split(labels, labels))
    fewest = min(np.bincount(labels[fitted], minlength=labels.max() + 1).min() for fitted, _ in folds)
    return [fold for fold in folds if len(fold[1])] if fewest >= FEWEST_EXAMPLES else []


def fit_and_answer(known: Floats, labels: Integers, unknown: Floats, recipes: Sequence[Recipe]) -> Integers:
    """A row of answers for each recipe. They may differ only in their classifier, and share one reduction."""
    reduction = fit_reduction(known, labels, recipes[0])
    points, others = apply(reduction, known), apply(reduction, unknown)
    return np.array([apply(fit_classifier(points, labels, recipe), others).argmax(axis=1) for recipe in recipes])


def cross_validate(features: Floats, labels: Integers, folds: Sequence[Fold], recipes: Sequence[Recipe]) -> Integers:
    """As `fit_and_answer`, for every image."""
    answers = np.empty((len(recipes), len(labels)), np.int64)
    for fitted, held in progress(folds, len(folds), "Cross-validating"):
        answers[:, held] = fit_and_answer(features[fitted], labels[fitted], features[held], recipes)
    return answers
