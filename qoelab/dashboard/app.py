"""Puts the pages, the API and the files together, behind the check of who is asking."""

from collections.abc import Awaitable, Callable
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

from qoelab.dashboard import api, metrics, pages
from qoelab.dashboard.access import HEADERS, refusal
from qoelab.dashboard.backing import Backing
from qoelab.dashboard.rendering import render
from storage.errors import InputError, NoStoreError, StoreAddressError, StoreError


class Mistake(BaseModel):
    detail: str


def make_app(backing: Backing, token: str | None) -> FastAPI:
    # FastAPI's own pages of documentation load their scripts from elsewhere.
    app = FastAPI(
        title="qoelab",
        responses={"4XX": {"model": Mistake}},
        version=version("qoelab"),
        docs_url=None,
        redoc_url=None,
    )
    app.state.backing = backing
    for module in (pages, api, metrics):
        app.include_router(module.router)

    @app.get("/static/plotly.min.js", include_in_schema=False)
    def plotly() -> FileResponse:
        file = files("plotly") / "package_data" / "plotly.min.js"
        return FileResponse(str(file), headers={"Cache-Control": "private, max-age=86400"})

    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    app.add_middleware(GZipMiddleware, compresslevel=3)

    @app.middleware("http")
    async def guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        response = refusal(request.headers, token) or await answer(request)
        response.headers.update(HEADERS)
        return response

    for kind in (InputError, StoreError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _explain)
    return app


def _explain(request: Request, error: Exception) -> Response:
    match error:
        case RequestValidationError():
            problem = error.errors()[0]
            cause = "there is no such filter" if problem["type"] == "extra_forbidden" else problem["msg"]
            status, text = 400, f"{problem['loc'][1]}: {cause}"
        case HTTPException():
            status, text = error.status_code, error.detail
        case _:
            status = (
                400 if isinstance(error, InputError) else 404 if isinstance(error, StoreAddressError) else 503
            )
            text = str(error)
    if request.url.path.startswith(("/api", "/metrics")):
        return JSONResponse({"detail": text}, status)
    if isinstance(error, NoStoreError):
        return render(request, "empty", store=request.app.state.backing.name)
    return render(request, "error", status, text=text)
