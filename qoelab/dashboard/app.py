"""Builds the web application from the pages, the JSON API and the static files, with access control."""

from collections.abc import Awaitable, Callable
from http import HTTPStatus
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.gzip import GZipMiddleware
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from qoelab.dashboard import json_api, pages, prometheus, translate_page
from qoelab.dashboard.access import SECURITY_HEADERS, refusal
from qoelab.dashboard.filter_form import FILTER_LABELS, FilterFormError
from qoelab.dashboard.forms import with_labels
from qoelab.dashboard.links import Links
from qoelab.dashboard.queries import with_parameter_names
from qoelab.dashboard.responses import page_response
from qoelab.dashboard.state import DashboardState
from qoelab.dashboard.templating import compile_templates
from qoelab.extras import MissingExtraError
from storage.errors import InputError, NoStoreError, StoreAddressError, StoreError

_HANDLED_ERRORS = (InputError, StoreError, MissingExtraError, RequestValidationError, HTTPException)


class ErrorBody(BaseModel):
    """Says why a request was not answered."""

    detail: str


def make_app(state: DashboardState, token: str | None) -> FastAPI:
    """Returns the web application. With a `token`, every request must give it."""
    app = FastAPI(
        title="qoelab",
        responses={"4XX": {"model": ErrorBody}},
        version=version("qoelab"),
        # FastAPI's documentation pages are off, because they load scripts from other hosts.
        docs_url=None,
        redoc_url=None,
    )
    app.state.dashboard = state
    compile_templates()
    for router in (pages.router, translate_page.router, json_api.router, prometheus.router):
        app.include_router(router)

    @app.get("/static/plotly.min.js", include_in_schema=False)
    def plotly() -> FileResponse:
        file = files("plotly") / "package_data" / "plotly.min.js"
        return FileResponse(str(file), headers={"Cache-Control": "private, max-age=86400"})

    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    app.add_middleware(GZipMiddleware, compresslevel=3)

    @app.middleware("http")
    async def check_access(request: Request, call_next: Callable[[Request], Awaitable[Response]]) -> Response:
        response = refusal(request.headers, token) or await call_next(request)
        response.headers.update(SECURITY_HEADERS)
        return response

    for error_type in _HANDLED_ERRORS:
        app.add_exception_handler(error_type, _error_response)
    return app


def _error_response(request: Request, error: Exception) -> Response:
    """Explains an error in JSON to a program, and on a page to a person."""
    status, message = _status_and_message(error)
    path = request.url.path
    if path.startswith(("/api", "/metrics")):
        return JSONResponse({"detail": with_parameter_names(message)}, status)
    if isinstance(error, NoStoreError):
        return page_response("empty", Links(path), store=request.app.state.dashboard.store_name)
    if isinstance(error, FilterFormError):
        return page_response("wrong_filters", error.form.links(path), status, form=error.form)
    return page_response("error", Links(path), status, message=with_labels(message, FILTER_LABELS))


def _status_and_message(error: Exception) -> tuple[int, str]:
    match error:
        case RequestValidationError():
            problem = error.errors()[0]
            parameter = problem["loc"][1]
            cause = "there is no such filter" if problem["type"] == "extra_forbidden" else problem["msg"]
            return HTTPStatus.BAD_REQUEST, f"{parameter}: {cause}"
        case HTTPException():
            return error.status_code, error.detail
        case StoreAddressError() | MissingExtraError():
            return HTTPStatus.NOT_FOUND, str(error)
        case InputError():
            return HTTPStatus.BAD_REQUEST, str(error)
        case _:
            return HTTPStatus.SERVICE_UNAVAILABLE, str(error)
