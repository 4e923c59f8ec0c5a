"""Leak-free wildfire datasets. Each command of the `curate` program is one of these functions."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from curate.errors import InputError as InputError

if TYPE_CHECKING:
    from curate.cluster import use_cluster as use_cluster
    from curate.commands.adopt import adopt as adopt
    from curate.commands.audit import audit as audit
    from curate.commands.dedupe import dedupe as dedupe
    from curate.commands.demo import draw_demo as draw_demo
    from curate.commands.export import export as export
    from curate.commands.ingest import ingest as ingest
    from curate.commands.links import cut as cut
    from curate.commands.links import why as why
    from curate.commands.report import write_report as write_report
    from curate.commands.review import read_verdicts as read_verdicts
    from curate.commands.review import serve_review as serve_review
    from curate.commands.review import write_queue as write_queue
    from curate.commands.split import split as split
    from curate.commands.status import status as status
    from curate.commands.verify import verify as verify
    from curate.manifest import read_manifest as read_manifest

# Loaded on first use, so that `curate --help` does not wait for NumPy and OpenCV.
_MODULES = {
    "adopt": "commands.adopt",
    "audit": "commands.audit",
    "cut": "commands.links",
    "dedupe": "commands.dedupe",
    "draw_demo": "commands.demo",
    "export": "commands.export",
    "ingest": "commands.ingest",
    "read_manifest": "manifest",
    "read_verdicts": "commands.review",
    "serve_review": "commands.review",
    "split": "commands.split",
    "status": "commands.status",
    "use_cluster": "cluster",
    "verify": "commands.verify",
    "why": "commands.links",
    "write_queue": "commands.review",
    "write_report": "commands.report",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'curate' has no attribute {name!r}")
    return getattr(import_module(f"curate.{_MODULES[name]}"), name)
