"""Self-contained HTML pages. Jinja escapes every value, so users' names stay text."""

import base64
from pathlib import Path

import jinja2

from curate.errors import InputError
from curate.files import write_atomically
from curate.imaging.codec import preview

_SIGNATURE = b'<meta name="generator" content="curate">'
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("curate", "pages"),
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


def write_page(path: Path, template: str, **values: object) -> None:
    write_atomically(path, _TEMPLATES.get_template(template).render(values).encode())


def inline_image(data: bytes, side: int) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(preview(data, side)).decode()
