"""Answers a request with a page."""

from http import HTTPStatus

from fastapi.responses import HTMLResponse

from qoelab.dashboard.links import Links
from qoelab.dashboard.templating import fill


def page_response(
    template: str, link: Links, status: int = HTTPStatus.OK, /, **context: object
) -> HTMLResponse:
    """Returns the template's page, which makes its links with `link`."""
    return HTMLResponse(fill(template, link, **context), status)
