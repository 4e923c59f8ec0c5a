"""The `metadata.yaml` of a model that is a folder. Its digests keep a half-copied model from reaching native code."""

from pathlib import Path

from curate.errors import InputError
from curate.files import sha256
from curate.yaml_text import dump_yaml, load_yaml
from train.deploy.card import REMEDY, Card, read_card

NAME = "metadata.yaml"  # where stock Ultralytics looks too


def write_sidecar(folder: Path, card: Card, *files: Path) -> None:
    digests = {file.name: sha256(file.read_bytes()) for file in files}
    (folder / NAME).write_text(dump_yaml({**card.as_metadata(), **digests}), "utf-8")


def read_sidecar(folder: Path, *files: Path) -> Card:
    path = folder / NAME
    document = load_yaml(path.read_bytes(), path) if path.is_file() else None
    metadata = {key: str(value) for key, value in document.items()} if isinstance(document, dict) else {}
    card = read_card(metadata, path)
    for file in files:
        if not file.is_file() or sha256(file.read_bytes()) != metadata.get(file.name):
            raise InputError(f"{file} is missing, or differs from the file that was exported. {REMEDY}")
    return card
