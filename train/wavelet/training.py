"""Training the classifier on a project's dataset."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import click
import torch
from msgspec.structs import asdict, astuple, replace

from curate.errors import InputError
from curate.files import StrPath, write_atomically
from curate.manifest import Manifest
from curate.rows import Part
from curate.tables import write_table
from curate.verification import open_dataset
from train.evaluation.admission import Admission, held_out_part
from train.runs import occupy, run_folder, write_json
from train.wavelet.backbones import load_backbone
from train.wavelet.classifiers import fit_classifier
from train.wavelet.engine import find_device
from train.wavelet.evaluation import answer, summarise
from train.wavelet.examples import Examples
from train.wavelet.features import extract
from train.wavelet.model import Extractor, WaveletClassifier, apply
from train.wavelet.reductions import fit_reduction
from train.wavelet.run import Epoch, Fit, Run, Settings
from train.wavelet.settings import FOLDS, Folding, Optimizer, make_recipe
from train.wavelet.summaries import TrainingSummary, Validation
from train.wavelet.tuning import fine_tune
from train.wavelet.validation import cross_validate, plan_folds


def train_wavelet(
    project: StrPath = ".",
    *,
    manifest: StrPath | None = None,
    name: str | None = None,
    weights: StrPath | None = None,
    overrides: Mapping[str, object] | None = None,
    positive: str | None = None,
    part: Part | None = None,
    cv: Sequence[Folding] | None = None,
    folds: int = FOLDS,
    device: str | None = None,
) -> TrainingSummary:
    """Fit on the train part of the project's dataset, or that of another `manifest`, and score on a held-out part.

    `overrides` replaces values of the paper's `Recipe`, and `weights` is a file or folder to take the backbone's from.
    The run is `project`/runs/`name`, by default named after its recipe. `part` is by default val, or test if val is
    empty. `cv` lists the ways to cross-validate within train: by default by groups, or none after fine-tuning.
    The same call again scores the saved model. Raises `InputError` if the run exists with other settings or data.
    """
    recipe, chosen_device = make_recipe(overrides or {}), find_device(device)
    if recipe.fine_tune and cv:
        raise InputError("A fine-tuned backbone has seen every fold, so it cannot be cross-validated. Leave out --cv.")
    if cv is None:
        cv = [] if recipe.fine_tune else ["groups"]
    run = Run(run_folder(project, recipe.run_name if name is None else name))
    with open_dataset(Path(manifest or project)) as dataset:
        train, part = Examples.of(dataset, "train", positive), held_out_part(dataset, part)
        plans, notes = plan_folds(train, cv, folds, recipe.seed)
        backbone = load_backbone(recipe.backbone, weights)
        settings = Settings(
            recipe=recipe,
            classes=train.classes,
            positive=train.positive,
            images_sha256=dataset.header.images_sha256,
            resize=dataset.header.resize,
            backbone_sha256=backbone.digest(),
        )
        with occupy(run, "classify", settings, dataset):
            admission, already_finished = Admission(run, dataset), run.best_path.exists()
            held_out = admission.admit(part)
            if not already_finished:
                run.save(*_fit(Extractor(recipe, backbone), run, dataset, train, chosen_device))
            model, fit = run.load()  # What is scored is what was saved.
            evaluation = summarise(model, admission, part, answer(model, dataset, held_out, chosen_device))
            seconds, validations = dict(fit.seconds), {}
            if plans:
                with _timed(seconds, "cross-validation"):
                    features = extract(model.extractor, dataset, train.rows, chosen_device).values
                    for folding, plan in plans.items():
                        (answers,) = cross_validate(features, train.labels, plan, [recipe])
                        validations[folding] = Validation(**asdict(train.score(answers)), folds=len(plan))
            summary = TrainingSummary(
                **asdict(replace(evaluation, notes=[*evaluation.notes, *notes])),
                weights=run.best_path,
                cross_validation=validations,
                seconds=seconds,
                epochs=fit.epochs,
                curves=run.curves_path if fit.epochs else None,
                already_finished=already_finished,
            )
            write_json(run.result_path, summary)
    return summary


def _fit(
    extractor: Extractor, run: Run, dataset: Manifest, train: Examples, device: torch.device
) -> tuple[WaveletClassifier, Fit]:
    recipe, seconds, epochs = extractor.recipe, dict[str, float](), []
    if recipe.fine_tune:
        with _timed(seconds, "fine-tuning"):
            epochs = _tune(extractor, recipe.fine_tune, run, dataset, train, device)
    with _timed(seconds, "features"):
        features = extract(extractor, dataset, train.rows, device).values
    with _timed(seconds, "reduction"):
        reduction = fit_reduction(features, train.labels, recipe)
        points = apply(reduction, features)
    with _timed(seconds, "classifier"):
        classifier = fit_classifier(points, train.labels, recipe)
    model = WaveletClassifier(extractor, reduction, classifier, train.classes, train.positive)
    return model, Fit(seconds=seconds, epochs=epochs)


def _tune(
    extractor: Extractor, optimizer: Optimizer, run: Run, dataset: Manifest, train: Examples, device: torch.device
) -> list[Epoch]:
    """The curves are drawn after each epoch, so that a long run can be watched."""
    from train.evaluation.figures import draw_learning  # Matplotlib takes a second to import.

    epochs = []
    for epoch in fine_tune(extractor, optimizer, dataset, train, device):
        epochs.append(epoch)
        click.echo(epoch.describe(), err=True)
        curves = {name: [getattr(each, name) for each in epochs] for name in Epoch.__struct_fields__}
        write_atomically(run.curves_path, draw_learning(curves))
        write_atomically(run.folder / "results.csv", write_table([Epoch.__struct_fields__, *map(astuple, epochs)]))
    return epochs


@contextmanager
def _timed(seconds: dict[str, float], step: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    seconds[step] = time.perf_counter() - start
