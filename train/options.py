"""The options that several commands of `train` share."""

import click

manifest_option = click.option(
    "--manifest",
    is_flag=False,
    flag_value=".",
    default=".",
    metavar="[PATH]",
    help="The dataset's manifest.  [default: the project's own]",
)
device_option = click.option(
    "--device", metavar="DEVICE", help="cpu, mps or a GPU's number.  [default: a GPU if there is one]"
)
