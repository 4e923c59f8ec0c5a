"""Fine-tunes the backbone on the sub-bands (Table 6 and Figure 6 of the paper)."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from math import isfinite, prod

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from curate.errors import InputError
from curate.manifest import Manifest
from curate.parallel import parallel_map
from curate.rows import Row
from train.wavelet.examples import Examples
from train.wavelet.features import as_batch
from train.wavelet.labels import true_labels
from train.wavelet.model import Extractor
from train.wavelet.preprocessing import read_prepared
from train.wavelet.run import Epoch
from train.wavelet.settings import LEARNING_RATES, Optimizer
from train.wavelet.validation import make_folds

OPTIMIZERS: dict[Optimizer, Callable[..., torch.optim.Optimizer]] = {
    "sgdm": partial(torch.optim.SGD, momentum=0.9),
    "adam": torch.optim.Adam,
    "rmsprop": partial(torch.optim.RMSprop, alpha=0.9),
}
WATCHED_ONE_IN = 10
WEIGHT_DECAY = 1e-4


def fine_tune(
    extractor: Extractor, kind: Optimizer, dataset: Manifest, train: Examples, device: torch.device
) -> Iterator[Epoch]:
    """Changes the extractor's backbone, and yields each epoch's scores. The last epoch is kept, so val only watches.

    Batch norm keeps its pretrained statistics: a batch is a few images, and mixes four unlike kinds of band.
    """
    recipe, classes = extractor.recipe, train.classes
    learnt, watched = _divide(dataset, train, recipe.seed)
    head = nn.Linear(prod(extractor.shape), len(classes))
    for parameter in head.parameters():
        nn.init.zeros_(parameter)  # A random layer's first gradients would only damage the backbone.
    network = nn.Sequential(extractor, nn.Flatten(), head).eval().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    rate = recipe.lr or LEARNING_RATES[kind]
    optimizer = OPTIMIZERS[kind](network.parameters(), lr=rate, weight_decay=WEIGHT_DECAY)

    def read(rows: Sequence[Row]) -> tuple[Tensor, Tensor]:
        images = as_batch([read_prepared(dataset, row, recipe.imgsz) for row in rows])
        return torch.from_numpy(images), torch.from_numpy(true_labels(dataset, rows, classes))

    def one_pass(rows: Sequence[Row], title: str) -> tuple[float, float]:
        """The mean loss and the accuracy. It learns unless gradients are off."""
        batches = [rows[start : start + recipe.batch] for start in range(0, len(rows), recipe.batch)]
        loss_sum, right = 0.0, 0
        for images, labels in parallel_map(read, batches, title):
            logits = network(images.to(device)).cpu()
            loss = cross_entropy(logits, labels)
            if not isfinite(loss.item()):
                raise InputError(f"Fine-tuning with {kind} diverged at a learning rate of {rate}. Give a lower --lr.")
            if loss.requires_grad:
                optimizer.zero_grad()
                loss.backward()  # type: ignore[no-untyped-call]
                optimizer.step()
            loss_sum, right = loss_sum + loss.item() * len(labels), right + int((logits.argmax(dim=1) == labels).sum())
        return loss_sum / len(rows), right / len(rows)

    generator = np.random.default_rng(recipe.seed)
    try:
        for epoch in range(1, recipe.epochs + 1):
            shuffled = [learnt[index] for index in generator.permutation(len(learnt))]
            train_loss, train_accuracy = one_pass(shuffled, f"Epoch {epoch} of {recipe.epochs}")
            with torch.no_grad():
                val_loss, val_accuracy = one_pass(watched, "Validating")
            yield Epoch(
                epoch=epoch,
                train_loss=train_loss,
                train_accuracy=train_accuracy,
                val_loss=val_loss,
                val_accuracy=val_accuracy,
            )
    except torch.OutOfMemoryError as error:
        raise InputError(f"{device} has too little memory for {recipe.batch} images. Give a lower --batch.") from error
    network.zero_grad()
    network.to("cpu", memory_format=torch.contiguous_format)


def _divide(dataset: Manifest, train: Examples, seed: int) -> tuple[list[Row], list[Row]]:
    """The images to learn from and those to watch: val, or else some of train's groups. Never test."""
    rows = train.rows
    if val := dataset.part("val"):
        return rows, val
    if not (folds := make_folds(train, "groups", WATCHED_ONE_IN, seed)):
        raise InputError(
            f"{dataset.project} has no val part to draw learning curves on, and train has too few groups to spare. "
            "Run `curate split --fresh` with another --ratio or --method, or leave out --fine-tune."
        )
    learnt, watched = folds[0]
    return [rows[index] for index in learnt], [rows[index] for index in watched]
