"""`train eval` for a classifier."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from msgspec.structs import asdict, replace

from curate.arrays import Floats
from curate.errors import InputError
from curate.files import StrPath
from curate.manifest import Manifest
from curate.phrases import some_of
from curate.rows import Part, Row
from curate.verification import open_dataset
from train.evaluation.admission import Admission, held_out_part, shared_rows
from train.evaluation.classification import LabelScores, score_difference, score_labels
from train.runs import find_run
from train.wavelet.engine import find_device
from train.wavelet.features import extract
from train.wavelet.labels import NO_FIRE, label_of, true_labels
from train.wavelet.model import WaveletClassifier, apply
from train.wavelet.report import write_report
from train.wavelet.run import load_classifier
from train.wavelet.summaries import Comparison, Contender, Evaluation

DOMINANT_SHARE = 1 / 3


class Answers(NamedTuple):
    rows: Sequence[Row]
    probabilities: Floats
    milliseconds: dict[str, float]


def evaluate(
    run: StrPath,
    *,
    project: StrPath = ".",
    part: Part | None = None,
    skip_seen: bool = False,
    device: str | None = None,
    report: bool = False,
) -> Evaluation:
    """Score a classifier on a part of the project's dataset as it is now: by default val, or test if val is empty.

    `run` is a folder, or a name in the project's `runs/`. What is refused, and what `skip_seen` does, is as for a
    detector. With `report`, a page and the result are written to `eval/PART/` in the run's folder.
    """
    found, chosen_device = find_run(run, project), find_device(device)
    with open_dataset(project) as dataset:
        part, admission = held_out_part(dataset, part), Admission(found, dataset, skip_seen)
        rows, model = admission.admit(part), load_classifier(found.folder)
        answers = answer(model, dataset, rows, chosen_device)
        evaluation = summarise(model, admission, part, answers)
        if report:
            page = found.folder / "eval" / part / "report.html"
            evaluation = replace(evaluation, report=page)
            write_report(page, evaluation, dataset, rows, answers.probabilities)
    return evaluation


def compare(
    run: StrPath,
    against: StrPath,
    *,
    project: StrPath = ".",
    part: Part | None = None,
    skip_seen: bool = False,
    device: str | None = None,
) -> Comparison:
    """Score two classifiers on the images that both held out, and give each difference a paired interval."""
    runs, chosen_device = [find_run(name, project) for name in (run, against)], find_device(device)
    models = [load_classifier(found.folder) for found in runs]
    classes, positive = models[0].classes, models[0].positive
    if set(classes) != set(models[1].classes):
        raise InputError(
            f"{runs[0].folder} tells {some_of(classes)} apart, and {runs[1].folder} {some_of(models[1].classes)}. "
            "Compare runs with the same classes."
        )
    with open_dataset(project) as dataset:
        part, admissions = held_out_part(dataset, part), [Admission(found, dataset, skip_seen) for found in runs]
        rows = shared_rows(admissions[0], admissions[1], part)
        true, groups = true_labels(dataset, rows, classes), [str(row.group) for row in rows]
        predicted = [answer(model, dataset, rows, chosen_device).probabilities.argmax(axis=1) for model in models]
    predicted[1] = np.array([classes.index(name) for name in models[1].classes])[predicted[1]]
    first, second = (
        Contender(
            **asdict(score_labels(true, labels, groups, classes, positive)),
            run=admission.run.folder,
            parameters=model.count_parameters(),
            leaking=admission.count_leaking(rows),
        )
        for model, admission, labels in zip(models, admissions, predicted, strict=True)
    )
    return Comparison(
        **asdict(first),
        part=part,
        positive=positive,
        skipped=len(dataset.part(part)) - len(rows),
        against=second,
        difference=score_difference(true, predicted[0], predicted[1], groups, classes, positive),
        notes=[*(note for each in admissions for note in each.caveats(rows, part)), *dataset_caveats(dataset, rows)],
    )


def answer(model: WaveletClassifier, dataset: Manifest, rows: Sequence[Row], device: torch.device) -> Answers:
    values, milliseconds = extract(model.extractor, dataset, rows, device)
    for name, stage in (("reduction", model.reduction), ("classifier", model.classifier)):
        start = time.perf_counter()
        values = apply(stage, values)
        milliseconds[name] = 1000 * (time.perf_counter() - start) / len(rows)
    return Answers(rows, values, milliseconds)


def summarise(model: WaveletClassifier, admission: Admission, part: Part, answers: Answers) -> Evaluation:
    dataset, rows = admission.dataset, answers.rows
    true, predicted = true_labels(dataset, rows, model.classes), answers.probabilities.argmax(axis=1)
    groups = np.array([row.group for row in rows])

    def among(chosen: Sequence[bool]) -> LabelScores:
        mask = np.array(chosen)
        return score_labels(true[mask], predicted[mask], groups[mask].tolist(), model.classes, model.positive)

    slices = admission.slices(rows)
    return Evaluation(
        **asdict(among([True] * len(rows))),
        run=admission.run.folder,
        parameters=model.count_parameters(),
        leaking=admission.count_leaking(rows),
        recipe=model.extractor.recipe,
        classes=model.classes,
        positive=model.positive,
        part=part,
        images_sha256=dataset.header.images_sha256,
        split_method=dataset.header.method,
        skipped=len(dataset.part(part)) - len(rows),
        milliseconds=answers.milliseconds,
        by={kind: {name: among(mask) for name, mask in masks.items()} for kind, masks in slices.items()},
        notes=[*admission.caveats(rows, part), *dataset_caveats(dataset, rows)],
    )


def dataset_caveats(dataset: Manifest, rows: Sequence[Row]) -> Iterator[str]:
    """What a reader of any classifier's scores on `rows` has to know."""
    ((group, count),) = Counter(row.group for row in rows).most_common(1)
    if count > DOMINANT_SHARE * len(rows):
        yield f"Group {group} holds {count / len(rows):.0%} of the images, so one scene sways these scores."
    if len(labels := set(map(label_of, rows))) == 1:
        yield f"Every image here is {labels.pop()}, so these scores say nothing of any other class."
    if dataset.header.task == "detect":
        everything = set(dataset.header.classes)
        empty = (row for row in dataset.exported if not row.boxes)
        if partial := sorted({row.source for row in empty if everything - set(dataset.labelled_classes(row))}):
            yield f"Not every class is labelled in {some_of(partial)}, so its {NO_FIRE} images may show another."
