"""One module for each kind of question. To add one, subclass `Queue` and list it here."""

from collections.abc import Sequence

from curate.inventory import Inventory
from curate.review.queues.base import Queue
from curate.review.queues.conflicts import Conflicts
from curate.review.queues.duplicates import Duplicates
from curate.review.queues.links import Links
from curate.review.queues.quality import Quality
from curate.review.queues.unlabelled import Unlabelled
from curate.review.queues.unusual import Unusual


def queues_for(inventory: Inventory, classes: Sequence[str]) -> dict[str, Queue]:
    kinds = (Duplicates, Conflicts, Quality, Unlabelled, Unusual, Links)
    return {kind.name: kind(inventory, classes) for kind in kinds}
