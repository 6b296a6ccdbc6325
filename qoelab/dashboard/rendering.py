"""Fills the templates. Everything that goes into them is escaped."""

import shlex
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import jinja2
from fastapi import Request
from fastapi.responses import HTMLResponse

from qoelab.extras import is_installed
from qoelab.terminal import plain
from qoelab.views.listing import number
from scoring.cause import NAMES
from storage.query.times import duration_text


def _time(moment: datetime, zone: tzinfo = UTC) -> str:
    return f"{moment.astimezone(zone):%Y-%m-%d %H:%M}"


def _grade(mos: float | None) -> str:
    return "none" if mos is None else "good" if mos >= 3.5 else "fair" if mos >= 2.5 else "poor"


_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    finalize=lambda value: plain(value) if type(value) is str else value,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters.update(number=number, time=_time, grade=_grade, duration=duration_text, quoted=shlex.quote)
_templates.globals.update(can_translate=is_installed("modeling"), cause_names=NAMES)


def render(request: Request, template: str, status: int = 200, **values: Any) -> HTMLResponse:
    def link(path: str = "", **changes: Any) -> str:
        """This page's filters with some changed. Paging and grouping stay on their own page."""
        dropped = {"cursor", *changes, *(("by", "figure", "limit") if path else ())}
        kept = [
            (name, value)
            for name, value in request.query_params.multi_items()
            if value and name not in dropped
        ]
        query = urlencode(kept + [(name, value) for name, value in changes.items() if value is not None])
        return (path or request.url.path) + f"?{query}" * bool(query)

    page = _templates.get_template(f"{template}.html").render(link=link, page=template, **values)
    return HTMLResponse(page, status)
