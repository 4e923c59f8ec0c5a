"""What the `curate` and `train` programs share: `-C`, `--json`, summaries and error messages.

Nothing heavy is imported here, so that `--help` answers at once.
"""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Protocol, TypeVar

import click

from curate.errors import InputError

Item = TypeVar("Item")


class Summary(Protocol):
    """The result of a command: a dataclass or Struct whose fields are the keys of `--json`."""

    def describe(self) -> Iterable[str]:
        """Lines for a person, ending with the next step."""


class Program(click.Group):
    """A group of commands that turns a user's mistake, or a failing disk, into a sentence and status 2."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (InputError, OSError) as error:
            click.echo(f"Error: {error}", err=True)
            sys.exit(2)


def _enter_project(_context: click.Context, _option: click.Parameter, folder: Path | None) -> None:
    if folder:
        os.chdir(folder)


project_option = click.option(
    "-C",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    callback=_enter_project,
    expose_value=False,
    is_eager=True,
    help="Work as if started in DIR.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the summary as one JSON object.")


def show(summary: Summary, as_json: bool) -> None:
    import msgspec

    if as_json:
        click.echo(msgspec.json.encode(summary, enc_hook=os.fspath))
    else:  # A pipe on Windows cannot hold every file name.
        encoding = sys.stdout.encoding or "utf-8"
        click.echo("\n".join(summary.describe()).encode(encoding, "backslashreplace").decode(encoding))


def progress(items: Iterable[Item], total: int, title: str) -> Iterable[Item]:
    """The items, with a progress bar if they have a title and standard error is a terminal."""
    if not (title and total and sys.stderr.isatty()):
        return items
    from rich.console import Console
    from rich.progress import track

    return track(items, title, total, console=Console(stderr=True), transient=True)
