"""What a person sees while a run trains."""

from rich.console import Console
from rich.progress import Progress

from train.asca.distributed import IS_LEADER


class Monitor(Progress):
    """Lines on standard error, and on a terminal a bar below them."""

    def __init__(self) -> None:
        console = Console(stderr=True, quiet=not IS_LEADER)
        super().__init__(console=console, transient=True, disable=not console.is_terminal)
        self._training = self.add_task("Training", total=None)

    def say(self, line: str) -> None:
        self.console.out(line, highlight=False)

    def count_batch(self, total: int) -> None:
        self.update(self._training, total=total, advance=1)
