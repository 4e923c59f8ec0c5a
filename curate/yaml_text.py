"""YAML as people type it."""

import io
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from curate.errors import InputError
from curate.files import StrPath, as_text


def load_yaml(data: bytes, name: StrPath) -> Any:
    """Every scalar stays a string, so that a class named `no` or `01` is read as typed and no tag is obeyed."""
    try:
        return YAML(typ="base", pure=True).load(as_text(data, name))
    except (YAMLError, RecursionError) as error:
        raise InputError(f"{name} is not valid YAML: {' '.join(str(error).split())[:300]}") from error


def dump_yaml(value: dict[str, Any], over: str = "") -> str:
    """The value as YAML, with the comments and layout of the text `over` wherever it is unchanged."""
    yaml, text = YAML(), io.StringIO()
    yaml.width = 4096
    yaml.dump(_updated(yaml.load(over), value), text)
    return text.getvalue()


def _updated(old: Any, new: Any) -> Any:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return old if old == new else new
    spelt = {str(key): key for key in old}  # a source named 2024 is a number here
    for key in spelt.keys() - new.keys():
        del old[spelt[key]]
    for key, value in new.items():
        old[spelt.get(key, key)] = _updated(old.get(spelt.get(key, key)), value)
    return old
