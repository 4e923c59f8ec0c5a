"""Tells a fire that persists from a glint."""

from collections import deque
from collections.abc import Collection, Sequence

DEFAULT_PERSIST = 5


class Alarms:
    """A class's alarm is raised once it is in `persist` of the last 2 x `persist` frames, and cleared when in none.

    Flames flicker, so the frames need not be consecutive. Drones move, so the boxes need not overlap.
    """

    def __init__(self, classes: Sequence[str], persist: int = DEFAULT_PERSIST) -> None:
        self._persist = persist
        self._recent = {name: deque[bool](maxlen=2 * persist) for name in classes}
        self.standing: tuple[str, ...] = ()

    def update(self, found: Collection[str]) -> list[str]:
        """Take the classes in the next frame, and return those whose alarm this raises or clears."""
        for name, recent in self._recent.items():
            recent.append(name in found)
        before = self.standing
        self.standing = tuple(
            name for name, recent in self._recent.items() if sum(recent) >= (1 if name in before else self._persist)
        )
        return [name for name in self._recent if (name in before) != (name in self.standing)]
