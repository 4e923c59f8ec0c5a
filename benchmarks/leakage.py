"""What leakage costs: runs of one recipe on a split by groups, beside runs on a random split of the same sources.

python benchmarks/leakage.py --groups PROJECT/runs/NAME... --random PROJECT/runs/NAME...

Each score is the mean over the runs of a side, which should differ only in their seeds.
"""

import argparse
from pathlib import Path

from curate.phrases import table
from curate.rows import HELD_OUT_PARTS, Row
from curate.verification import open_dataset
from train.asca.run import Run
from train.evaluation.matching import match
from train.evaluation.resampling import Term, score_combination
from train.evaluation.summaries import interval, value
from train.evaluation.trial import Trial

SHOWN = ("map50", "map50_95")
HEADER = ["", "images", "groups", "mAP50", "95% interval", "mAP50-95", "95% interval"]


class Side:
    def __init__(self, folders: list[Path]) -> None:
        with open_dataset(folders[0].parent.parent) as self.dataset:
            self.trials = [Trial(Run(folder), self.dataset, self.dataset.header.classes) for folder in folders]
        self.held_out = {row.content: row for part in HELD_OUT_PARTS for row in self.dataset.part(part)}
        if any(trial.excludes(row) for trial in self.trials for row in self.held_out.values()):
            raise SystemExit(f"{self.dataset.project} was split again after one of these runs.")

    def knows_scene(self, row: Row) -> bool:
        return self.trials[0].exposure.knows_scene(self.held_out[row.content])

    def mean(self, rows: list[Row], sign: int = 1) -> list[Term]:
        own = [self.held_out[row.content] for row in rows]
        return [
            Term(sign / len(self.trials), match(trial.samples(own), len(trial.classes)), trial.threshold)
            for trial in self.trials
        ]


def line(title: str, terms: list[Term], rows: list[Row]) -> list[object]:
    scores = score_combination(terms, [str(row.group) for row in rows])
    return [title, scores.images, scores.groups, *(cell(scores, name) for name in SHOWN for cell in (value, interval))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for option in ("--groups", "--random"):
        parser.add_argument(option, nargs="+", type=Path, required=True, metavar="RUN")
    sides = {method: Side(folders) for method, folders in vars(parser.parse_args()).items()}
    groups, random = sides.values()

    lines = []
    for method, side in sides.items():
        rows = side.dataset.part("test")
        terms = side.mean(rows)
        lines.append(line(f"{method}, {sum(map(side.knows_scene, rows))} leaking", terms, rows))
        for trial, term in zip(side.trials, terms, strict=True):
            lines.append(line(f"  {trial.run.folder.name}", [term._replace(factor=1)], rows))
    print("Each side on its own test part", *table([HEADER, *lines]), sep="\n")

    # The test parts differ, so their gap may be one of difficulty. On the same images it cannot be.
    shared, lines = [row for content, row in groups.held_out.items() if content in random.held_out], []
    for title, leaks in (("leaking in random", True), ("new to both", False)):
        if rows := [row for row in shared if random.knows_scene(row) == leaks]:
            lines += [line(f"{title}: {method}", side.mean(rows), rows) for method, side in sides.items()]
            lines.append(line(f"{title}: random - groups", random.mean(rows) + groups.mean(rows, -1), rows))
    print("Both sides on the images that both hold out, in val or test", *table([HEADER, *lines]), sep="\n")


if __name__ == "__main__":
    main()
