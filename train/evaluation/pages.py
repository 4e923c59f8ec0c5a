"""What the report pages of detectors and classifiers share."""

from collections.abc import Callable, Hashable, Iterable
from pathlib import Path
from typing import TypeVar

from msgspec import Struct

from curate.manifest import Manifest
from curate.pages import inline_image, write_page
from train.evaluation.summaries import interval, value
from train.runs import write_json

Mistake = TypeVar("Mistake")
MISTAKES_SHOWN, PICTURE_SIDE = 12, 480
TEMPLATES = Path(__file__).parent


def pick_mistakes(worst_first: Iterable[Mistake], group_of: Callable[[Mistake], Hashable]) -> list[Mistake]:
    """One from each group, or one video would fill the sheet."""
    first: dict[Hashable, Mistake] = {}
    for mistake in worst_first:
        first.setdefault(group_of(mistake), mistake)
    return list(first.values())[:MISTAKES_SHOWN]


def write_evaluation(page: Path, template: str, evaluation: Struct, dataset: Manifest, **values: object) -> None:
    """The page, and `scores.json` beside it."""
    page.parent.mkdir(parents=True, exist_ok=True)
    write_page(
        page,
        TEMPLATES / template,
        evaluation=evaluation,
        value=value,
        interval=interval,
        picture_of=lambda row: inline_image((dataset.project / row.path).read_bytes(), PICTURE_SIDE),
        **values,
    )
    write_json(page.with_name("scores.json"), evaluation)
