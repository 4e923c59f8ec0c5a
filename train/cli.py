"""The `train` program. Commands import torch only when they run, so that `--help` answers at once."""

import click

from curate.terminal import Program, project_option
from train.asca import cli as asca
from train.evaluation import cli as evaluation


@click.group(cls=Program, commands=[*asca.COMMANDS, *evaluation.COMMANDS])
@project_option
def main() -> None:
    """Train and score fire and smoke detectors on a dataset made by `curate`."""
