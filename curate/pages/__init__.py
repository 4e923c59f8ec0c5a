"""Self-contained HTML pages. Jinja escapes every value, so users' names stay text."""

import base64
from pathlib import Path

import jinja2

from curate.errors import InputError
from curate.files import write_atomically
from curate.imaging.codec import preview

_SIGNATURE = b'<meta name="generator" content="curate">'
_FOLDER = Path(__file__).parent
_TEMPLATES = jinja2.Environment(
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(count="{:,}".format, percent="{:.1%}".format)


def require_replaceable(path: Path) -> None:
    """Call it before the work that leads to the page."""
    if not path.absolute().parent.is_dir():
        raise InputError(f"Cannot write {path}: its folder does not exist.")
    if path.exists():
        with path.open("rb") as file:
            if _SIGNATURE not in file.read(1024):
                raise InputError(f"{path} exists and is not one of curate's pages. Choose another name.")


def write_page(path: Path, template: str | Path, **values: object) -> None:
    """`template` is the name of one of ours, or the whole path of another package's, which may extend ours."""
    source = _FOLDER / template
    templates = _TEMPLATES.overlay(loader=jinja2.FileSystemLoader([source.parent, _FOLDER]))
    write_atomically(path, templates.get_template(source.name).render(values).encode())


def inline_image(data: bytes, side: int) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(preview(data, side)).decode()
