"""Writes an evaluation's folder: a self-contained page, its curves and its scores."""

from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path

import jinja2
import msgspec

from curate.files import write_atomically
from curate.pages import inline_image
from curate.rows import Row
from train.evaluation import summaries
from train.evaluation.figures import draw_curves
from train.evaluation.matching import Matches
from train.evaluation.metrics import curve
from train.evaluation.mistakes import find_mistakes, one_for_each_group
from train.evaluation.trial import Trial

PAGE = "report.html"
MISTAKES_SHOWN, PICTURE_SIDE = 12, 480

_TEMPLATES = jinja2.Environment(
    loader=jinja2.ChoiceLoader([jinja2.PackageLoader("train", "evaluation"), jinja2.PackageLoader("curate", "pages")]),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)


def write_report(
    folder: Path, evaluation: summaries.Evaluation, trial: Trial, rows: Sequence[Row], matches: Matches
) -> None:
    by_class = {name: curve(matches.of_class(label)) for label, name in enumerate(trial.classes)}
    curves = draw_curves({"all classes": curve(matches), **by_class}, evaluation.threshold)
    samples, groups = trial.samples(rows), [row.group for row in rows]
    misses, false_alarms = (
        one_for_each_group(mistakes, groups)[:MISTAKES_SHOWN]
        for mistakes in find_mistakes(samples, evaluation.threshold)
    )
    page = _TEMPLATES.get_template(PAGE).render(
        evaluation=evaluation,
        summaries=summaries,
        curves=b64encode(curves).decode(),
        misses=misses,
        false_alarms=false_alarms,
        rows=rows,
        samples=samples,
        classes=trial.classes,
        size_of=trial.dataset.exported_size,
        picture_of=lambda row: inline_image((trial.dataset.project / row.path).read_bytes(), PICTURE_SIDE),
    )
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(folder / PAGE, page.encode())
    write_atomically(folder / "curves.png", curves)
    write_atomically(folder / "scores.json", msgspec.json.format(msgspec.json.encode(evaluation, enc_hook=str)))
