"""What `train wavelet-tables` returns, and how it reads."""

from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from curate.rows import Part
from curate.tables import write_table
from train.evaluation.classification import METRICS, LabelMetrics, LabelScores
from train.evaluation.summaries import interval, markdown_table, value
from train.wavelet.settings import FOLDINGS, Folding, Recipe

FORMAT_VERSION = 1
STAGES = ("wavelet", "backbone", "reduction", "classifier", "fine_tune")


class Cell(Struct, frozen=True):
    table: int
    recipe: Recipe
    scores: dict[str, LabelScores]  # by basis: a kind of fold within train, or the held-out part


class Gain(Struct, frozen=True):
    """A method's scores minus those of the same method on the plain image."""

    recipe: Recipe
    basis: str
    difference: LabelMetrics


class Tables(Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    part: Part
    positive: str
    folds: dict[Folding, int]
    cells: list[Cell]
    gains: list[Gain]
    notes: list[str]
    markdown: Path
    csv: Path

    @property
    def bases(self) -> dict[str, str]:
        folded: dict[str, str] = {
            folding: f"{count} folds {FOLDINGS[folding]}" for folding, count in self.folds.items()
        }
        return {**folded, self.part: self.part}

    def describe(self) -> Iterator[str]:
        yield self.as_markdown()
        yield f"Next: open {self.markdown} or {self.csv}, and train the method of your choice with `train wavelet`."

    def as_markdown(self) -> str:
        blocks = [
            "Accuracy. Folds lie within train: choose by them, since the best of many held-out scores leans high.",
            *self._crossed(),
            *self._gains(),
            *self._varied(5, "reduction"),
            *self._varied(6, "fine_tune"),
            *self.notes,
        ]
        return "\n\n".join(blocks) + "\n"

    def as_csv(self) -> bytes:
        """One line for each cell and basis."""
        header = ["format_version", "table", *STAGES, "basis", "images", *METRICS, "accuracy_low", "accuracy_high"]
        lines = [
            [
                *(FORMAT_VERSION, cell.table, *(getattr(cell.recipe, stage) for stage in STAGES), basis, scores.images),
                *(getattr(scores, name) for name in METRICS),
                *scores.intervals.get("accuracy", ("", "")),
            ]
            for cell in self.cells
            for basis, scores in cell.scores.items()
        ]
        return write_table([header, *lines])

    def _crossed(self) -> Iterator[str]:
        cells = [cell for cell in self.cells if cell.table == 3]
        classifiers = dict.fromkeys(cell.recipe.classifier for cell in cells)
        lines: dict[tuple[str, str], list[str]] = {}
        for basis in self.bases:
            for cell in cells:
                lines.setdefault((cell.recipe.backbone, cell.recipe.wavelet), []).append(_accuracy(cell, basis))
        header = [f"{classifier}, {title}" for title in self.bases.values() for classifier in classifiers]
        yield f"Table 3, with reduction {cells[0].recipe.reduction}. Wavelet none is the plain image."
        yield markdown_table(["backbone", "wavelet", *header], [[*key, *line] for key, line in lines.items()])

    def _gains(self) -> Iterator[str]:
        if self.gains:
            classifier, basis = self.gains[0].recipe.classifier, self.bases[self.gains[0].basis]
            yield f"What the wavelet adds to the plain image, with {classifier}, on {basis}."
            lines = [
                [recipe.backbone, recipe.wavelet, value(gap, "accuracy", "+"), interval(gap, "accuracy", "+")]
                for recipe, gap in ((gain.recipe, gain.difference) for gain in self.gains)
            ]
            yield markdown_table(["backbone", "wavelet", "difference", "95% interval"], lines)

    def _varied(self, table: int, stage: str) -> Iterator[str]:
        if cells := [cell for cell in self.cells if cell.table == table]:
            bases = {basis: title for basis, title in self.bases.items() if basis in cells[-1].scores}
            lines = [[getattr(cell.recipe, stage) or "none", *(_accuracy(cell, b) for b in bases)] for cell in cells]
            yield f"Table {table}, varying {cells[0].recipe.title}."
            yield markdown_table([stage.replace("_", "-"), *bases.values()], lines)


def _accuracy(cell: Cell, basis: str) -> str:
    return value(cell.scores[basis], "accuracy")
