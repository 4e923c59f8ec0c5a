"""Evidence from EXIF: pictures that one camera took in a row, or that any cameras took at one place and time."""

import math
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import pairwise

from curate.groups.graph import Link
from curate.imaging.capture import Capture
from curate.inventory import Inventory

MAX_SECONDS_WITHOUT_POSITION = 120
MAX_SECONDS = 30 * 60  # long enough to land and change a battery
MAX_METRES = 1000
MAX_SPEED = 40  # metres a second, so that an aircraft's pictures may lie further apart
EARTH_RADIUS = 6_371_000
LOOK_BACK = 32  # among pictures with a position, how many earlier ones each is compared with


def links(inventory: Inventory) -> Iterator[Link]:
    captures = {
        index: capture
        for index, row in enumerate(inventory.rows)
        if row.readable and (capture := inventory.scan(index).capture) and _clock_was_set(capture)
    }
    in_order = sorted(captures, key=lambda index: captures[index].seconds)
    by_camera = defaultdict(list)
    for index in in_order:
        by_camera[captures[index].camera].append(index)
    by_camera.pop("", None)
    located = [index for index in in_order if captures[index].position]
    pairs = [pair for shots in by_camera.values() for pair in pairwise(shots)]
    pairs += [(earlier, index) for n, index in enumerate(located) for earlier in located[max(n - LOOK_BACK, 0) : n]]
    for first, second in pairs:
        if reason := _why_related(captures[first], captures[second]):
            yield Link(first, second, "capture", reason)


def _why_related(earlier: Capture, later: Capture) -> str | None:
    seconds = later.seconds - earlier.seconds
    if not (earlier.position and later.position):
        return f"taken by a {later.camera} {seconds:.0f} s apart" if seconds <= MAX_SECONDS_WITHOUT_POSITION else None
    metres = _metres_between(earlier.position, later.position)
    reach = max(MAX_METRES, MAX_SPEED * min(seconds, MAX_SECONDS_WITHOUT_POSITION) * (earlier.camera == later.camera))
    return f"taken {seconds:.0f} s and {metres:.0f} m apart" if seconds <= MAX_SECONDS and metres <= reach else None


def _clock_was_set(capture: Capture) -> bool:
    """A clock that was never set starts at midnight on New Year's Day, in every camera alike."""
    time = datetime.fromtimestamp(max(capture.seconds, 0), UTC)
    return bool(capture.position) or (time.month, time.day, time.hour) != (1, 1, 0)


def _metres_between(one: tuple[float, float], other: tuple[float, float]) -> float:
    north, east = other[0] - one[0], (other[1] - one[1] + 180) % 360 - 180
    return EARTH_RADIUS * math.radians(math.hypot(north, east * math.cos(math.radians(one[0]))))
