import re
from dataclasses import fields
from pathlib import Path

import pytest
import typer

from collector.recipes.recipe import read_recipe
from qoelab.cli import app
from storage.recording import Ping
from storage.session import Second, Segment, Session, Stall

CHECKOUT = Path(__file__).parents[1]
PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]


def text_of(*pages):
    return "\n".join(page.read_text(encoding="utf-8") for page in pages)


def test_every_stored_field_is_defined():
    text = text_of(CHECKOUT / "docs/sessions.md")
    names = [field.name for record in (Session, Segment, Stall, Second, Ping) for field in fields(record)]
    assert [name for name in names if f"`{name}`" not in text] == []


def test_every_option_is_mentioned():
    commands = typer.main.get_command(app).commands.values()
    options = {
        option for command in commands for p in command.params for option in p.opts if option.startswith("--")
    }
    assert [option for option in options if option not in text_of(*PAGES)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([\w/.]+\.md)(?:#([\w-]+))?\)", text_of(page)):
        headings = re.findall(r"^#+ (.*)", text_of(page.parent / path), re.MULTILINE)
        assert anchor in ["", *(heading.lower().replace(" ", "-") for heading in headings)]


def test_the_example_recipe_is_valid(tmp_path):
    example = re.search(r"```toml\n(.*?)```", text_of(CHECKOUT / "docs/recipes.md"), re.DOTALL)[1]
    (tmp_path / "tv.toml").write_text(example)
    assert read_recipe(tmp_path / "tv.toml").fits("https://www.tv.example/watch/1")
