"""The `train` program. Commands import torch only when they run, so that `--help` answers at once."""

import click

from curate.terminal import Program, project_option
from train.asca import cli as asca


@click.group(cls=Program, commands=asca.COMMANDS)
@project_option
def main() -> None:
    """Train fire and smoke detectors on a dataset made by `curate`."""
