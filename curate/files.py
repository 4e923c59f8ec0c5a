"""Reading and writing files in the ways that the whole project relies on."""

import hashlib
import os
import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

import msgspec

from curate.errors import InputError

Record = TypeVar("Record")
StrPath = str | os.PathLike[str]


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def write_atomically(path: Path, data: bytes) -> None:
    """After a kill or a full disk, the file is either as it was or complete."""
    unfinished = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.tmp")
    try:
        with unfinished.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        unfinished.unlink(missing_ok=True)


def as_text(data: bytes, name: StrPath) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{name} is not UTF-8 text (byte {error.start}). Save it as UTF-8.") from error


class _Versioned(msgspec.Struct):
    format_version: int


def require_known_version(version: int, newest: int, name: StrPath) -> None:
    if version > newest:
        raise InputError(
            f"{name} has format version {version}, and this release reads up to version {newest}. "
            "Upgrade wildfire-curate."
        )


def decode_versioned(text: str, kind: type[Record], newest: int, name: StrPath) -> Record:
    """A stored JSON record. The version comes first, since a newer format may differ in any other way."""
    try:
        require_known_version(msgspec.json.decode(text, type=_Versioned).format_version, newest, name)
        return msgspec.json.decode(text, type=kind)
    except msgspec.DecodeError as error:
        raise InputError(f"{name} is damaged: {error}. Restore it from version control.") from error


def read_log(path: Path, kind: type[Record], newest: int) -> list[Record]:
    """The records of a JSON Lines file that need not exist yet."""
    lines = as_text(path.read_bytes(), path).split("\n") if path.exists() else []
    return [
        decode_versioned(line, kind, newest, f"{path}, line {number},")
        for number, line in enumerate(lines, 1)
        if line.strip()
    ]


def extended_log(path: Path, records: Iterable[msgspec.Struct]) -> bytes:
    """The bytes of a JSON Lines file with the records added."""
    before = path.read_bytes() if path.exists() else b""
    if before and not before.endswith(b"\n"):
        before += b"\n"
    return before + msgspec.json.Encoder().encode_lines(records)
