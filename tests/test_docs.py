"""Keeps the manual true to the programs."""

import json
import re
from pathlib import Path

import click
import pytest

import curate.cli
import train.cli
from curate.manifest import row_schema
from curate.recipe import Recipe, Source

DOCS = Path(__file__).parents[1] / "docs"
PAGES = [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))]
COMMANDS = {
    f"{program} {name}": command
    for program, main in (("curate", curate.cli.main), ("train", train.cli.main))
    for name, command in main.commands.items()
}
FLAG = re.compile(r"(?<![\w-])--[a-z][a-z0-9-]*")


def flags_of(command):
    return {flag for option in command.params if isinstance(option, click.Option) for flag in option.opts}


def code_in(page):
    """Each line of a code block, and each span of code in the text."""
    stretches = page.read_text("utf-8").replace("\\\n", "").split("```")
    blocks, text = "".join(stretches[1::2]), "".join(stretches[::2])
    return [*blocks.splitlines(), *re.findall(r"`([^`]+)`", text)]


@pytest.mark.parametrize("name", COMMANDS)
def test_the_reference_has_each_command_with_all_its_options(name):
    reference = (DOCS / "commands.md").read_text("utf-8")
    assert name in reference
    if own_page := re.search(rf"\[`{name}`\]\((\w+\.md)\)", reference):
        reference = (DOCS / own_page[1]).read_text("utf-8")
    assert flags_of(COMMANDS[name]) - set(FLAG.findall(reference)) == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_commands_and_options_that_a_page_shows_exist(page):
    any_flag = set().union(*map(flags_of, COMMANDS.values()))
    for code in map(str.strip, code_in(page)):
        if typed := re.match(r"(?:\w+=\S+ )?((?:curate|train) [a-z-]{2,})(?: |$)", code):
            assert set(FLAG.findall(code)) <= flags_of(COMMANDS[typed[1]]) | {"--help"}, code
        elif code.startswith("--"):
            assert set(FLAG.findall(code)) <= any_flag | {"--help"}, code


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert anchor in {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_the_stored_keys_are_described():
    keys = [*Recipe.__struct_fields__, *Source.__struct_fields__]
    assert [key for key in keys if f"`{key}`" not in (DOCS / "recipe.md").read_text("utf-8")] == []
    assert json.loads((DOCS / "images.schema.json").read_text()) == row_schema()
