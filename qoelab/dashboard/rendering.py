"""Fills the templates. Everything that goes into them is escaped, and loses its control characters."""

import shlex
from datetime import UTC, datetime, tzinfo
from functools import partial
from http import HTTPStatus
from pathlib import Path
from urllib.parse import urlencode

import jinja2
from fastapi import Request
from fastapi.responses import HTMLResponse

from qoelab.dashboard.queries import FILTER_LABELS, TRANSLATE_LABELS, with_labels
from qoelab.extras import is_installed
from qoelab.wording.values import number, plain, short_id
from scoring.causes.cause import CAUSE_NAMES
from storage.query.times import format_duration

_MIN_GOOD_MOS = 3.5
_MIN_FAIR_MOS = 2.5
# These parameters mean something only on their own page, so a link to another page drops them.
_PAGE_PARAMETERS = {"by", "figure", "limit"}


def _time(moment: datetime, zone: tzinfo = UTC) -> str:
    return f"{moment.astimezone(zone):%Y-%m-%d %H:%M}"


def _grade(mos: float | None) -> str:
    """Returns the CSS class that colours a score."""
    if mos is None:
        return "none"
    if mos >= _MIN_GOOD_MOS:
        return "good"
    return "fair" if mos >= _MIN_FAIR_MOS else "poor"


def _without_control_characters(value: object) -> object:
    # A macro's output is Markup, a subclass of str, and must stay that or it would be escaped again.
    return plain(value) if type(value) is str else value


_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    finalize=_without_control_characters,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters.update(
    number=number,
    time=_time,
    grade=_grade,
    duration=format_duration,
    shell_quote=shlex.quote,
    short_id=short_id,
    with_labels=with_labels,
)
_templates.globals.update(
    can_translate=is_installed("modeling"),
    cause_names=CAUSE_NAMES,
    filter_labels=FILTER_LABELS,
    translate_labels=TRANSLATE_LABELS,
)


def render(request: Request, template: str, status: int = HTTPStatus.OK, **values: object) -> HTMLResponse:
    """Returns a page. Its template also gets its own name as `page`, and the function `link`."""
    text = _templates.get_template(f"{template}.html").render(
        link=partial(_link, request), page=template, **values
    )
    return HTMLResponse(text, status)


def _link(request: Request, path: str = "", **changes: object) -> str:
    """Returns the URL of `path`, or else of this page, with this request's filters and these changes.

    A change to None removes that parameter. The link leads to the first page of a listing.
    """
    dropped = {"cursor", *changes}
    if path:
        dropped |= _PAGE_PARAMETERS
    kept = [
        (name, value) for name, value in request.query_params.multi_items() if value and name not in dropped
    ]
    changed = [(name, value) for name, value in changes.items() if value is not None]
    url = path or request.url.path
    query = urlencode([*kept, *changed])
    return f"{url}?{query}" if query else url
