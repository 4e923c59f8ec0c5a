"""One detector before one dataset: what it finds there, and its working threshold."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

from curate.errors import InputError
from curate.manifest import Manifest
from curate.rows import Part, Row
from train.asca.run import Run
from train.evaluation.admission import Admission, require_held_out
from train.evaluation.matching import Sample, match
from train.evaluation.metrics import FALLBACK_THRESHOLD, best_threshold
from train.evaluation.network import Network
from train.evaluation.samples import collect_samples

DOMINANT_SHARE = 1 / 3


class Trial(Admission):
    """Scores `classes`."""

    def __init__(
        self, run: Run, dataset: Manifest, classes: Sequence[str], device: str | None = None, skip_seen: bool = False
    ) -> None:
        super().__init__(run, dataset, skip_seen)
        self.classes, self.network = classes, Network(run, device)
        self._samples: dict[Row, Sample] = {}

    def samples(self, rows: Sequence[Row]) -> list[Sample]:
        new = [row for row in rows if row not in self._samples]
        self._samples.update(zip(new, collect_samples(self.network, self.dataset, new, self.classes), strict=True))
        return [self._samples[row] for row in rows]

    @cached_property
    def threshold(self) -> float:
        """Always from val, whichever part is scored."""
        if not (rows := self.allowed("val")):
            raise InputError(
                f"{self.run.folder} trained on every scene of val, where its threshold has to be chosen. "
                "Train again on the present split, or restore the split that it had."
            )
        return best_threshold(match(self.samples(rows), len(self.classes)))

    def caveats(self, rows: Sequence[Row], part: Part) -> Iterator[str]:
        yield from super().caveats(rows, part)
        name = self.run.folder
        if part == "test" and (tuned := sum((row.content, "val") in self.exposure.held_out for row in rows)):
            yield f"{tuned:,} of these images were in val when {name} trained, and helped to choose its epoch."
        if self.threshold == FALLBACK_THRESHOLD:
            yield f"No detection of {name} on val is right, so its threshold is the default, {FALLBACK_THRESHOLD}."
        if not self.run.result_path.exists():
            yield f"{name} has not finished training. This is its best epoch so far."


def scored_classes(dataset: Manifest, part: Part, runs: Sequence[Run]) -> list[str]:
    """The dataset's classes that every run knows, by name. Refuses a part on which no detector can be scored."""
    if dataset.header.task != "detect":
        raise InputError(f"{dataset.project} holds class folders, but a detector needs boxes. Ingest a set with boxes.")
    for needed in (part, "val"):
        require_held_out(dataset, needed)
    classes = list(dataset.header.classes)
    for run in runs:
        known = run.settings().classes
        if not (shared := [name for name in classes if name in known]):
            raise InputError(
                f"{run.folder} detects {', '.join(known)}, and none of {', '.join(classes)}. "
                "Score it in a project that has its classes."
            )
        classes = shared
    return classes


def dataset_caveats(dataset: Manifest, rows: Sequence[Row], part: Part, classes: Sequence[str]) -> Iterator[str]:
    """What a reader of any scores on `rows` has to know."""
    if unknown := [name for name in dataset.header.classes if name not in classes]:
        yield f"Not scored, because a run was not trained to detect it: {', '.join(unknown)}."
    boxes = Counter(row.group for row in rows for _ in row.boxes)
    for group, count in boxes.most_common(1):
        if count > DOMINANT_SHARE * boxes.total():
            yield f"Group {group} holds {count / boxes.total():.0%} of the boxes, so one scene sways these scores."
    if part == "val":
        yield "Val chose the epoch and the threshold, so its scores lean high."
