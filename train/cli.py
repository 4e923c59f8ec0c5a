"""The `train` program. Commands import torch only when they run, so that `--help` answers at once."""

import click

from curate.terminal import Program, project_option
from train.asca import cli as asca
from train.deploy import cli as deploy
from train.evaluation import cli as evaluation
from train.wavelet import cli as wavelet


@click.group(cls=Program, commands=[*asca.COMMANDS, *wavelet.COMMANDS, *evaluation.COMMANDS, *deploy.COMMANDS])
@project_option
def main() -> None:
    """Train, score and deploy fire and smoke detectors on a dataset made by `curate`."""
