"""Defines `qoelab serve`, which serves the dashboard, the JSON API and /metrics."""

from typing import Annotated

import typer

from qoelab.cli.options.general import DEFAULT_STORE, StoreOption
from qoelab.cli.terminal import FAILED, INTERRUPTED, fail, print_note
from qoelab.dashboard.access import check_exposure
from qoelab.dashboard.app import make_app
from qoelab.dashboard.server import listen, serve_until_stopped, url_of
from qoelab.dashboard.state import DashboardState
from storage.query.good import DEFAULT_THRESHOLDS, GoodThresholds, Score

_PANEL = "What makes a session good, unless a request says otherwise"


def serve(
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="The port to listen on. With 0, any free port is used.")
    ] = 8203,
    host: Annotated[
        str, typer.Option(help="The address to listen on. Any address other than loopback requires a token.")
    ] = "127.0.0.1",
    token: Annotated[
        str | None,
        typer.Option(
            envvar="QOELAB_TOKEN",
            help="The token that visitors must give as their password. Prefer $QOELAB_TOKEN, since other"
            " users can see a command line.",
        ),
    ] = None,
    good_startup_s: Annotated[
        float, typer.Option(help="The longest start-up.", metavar="SECONDS", rich_help_panel=_PANEL)
    ] = DEFAULT_THRESHOLDS.startup_s,
    good_mos: Annotated[
        float, typer.Option(help="The lowest score.", metavar="MOS", rich_help_panel=_PANEL)
    ] = DEFAULT_THRESHOLDS.mos,
    good_score: Annotated[
        Score, typer.Option(help="Which score that is.", rich_help_panel=_PANEL)
    ] = DEFAULT_THRESHOLDS.score,
    db: StoreOption = DEFAULT_STORE,
) -> None:
    """Prints the dashboard's address, and serves it until Ctrl-C."""
    check_exposure(host, token)
    thresholds = GoodThresholds(startup_s=good_startup_s, mos=good_mos, score=good_score)
    with DashboardState(db, thresholds) as state:
        try:
            listener = listen(host, port)
        except OSError as error:
            fail(f"cannot listen on {host}, port {port}: {error.strerror}; --port chooses another", FAILED)
        print_note(f"Serving {state.store_name} at {url_of(host, listener)}; Ctrl-C stops it.")
        serve_until_stopped(make_app(state, token or None), listener, forced_exit_status=INTERRUPTED)
