"""`qoelab run`: the daemon."""

import signal
from pathlib import Path
from typing import Annotated

import typer

from qoelab.options import DEFAULT_STORE, StoreOption
from qoelab.terminal import FAILED, fail, print_json


def run(
    file: Annotated[Path, typer.Argument(metavar="CONFIG", help="A TOML file; `qoelab init` writes one.")],
    check: Annotated[
        bool, typer.Option("--check", help="Validate it and print the next runs; measure nothing.")
    ] = False,
    once: Annotated[bool, typer.Option("--once", help="Measure every target once, and end.")] = False,
    db: StoreOption = DEFAULT_STORE,
    json: Annotated[
        bool, typer.Option("--json", help="Log as JSON; --check and --once print JSON on standard output.")
    ] = False,
) -> None:
    """Measure targets on a schedule. SIGHUP reloads the config, and SIGTERM stops."""
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # until the daemon listens: the config is yet to be read
    from collector.daemon.config.loading import load_config
    from collector.daemon.logs import start_logging
    from collector.daemon.loop import Daemon, measure_once
    from collector.daemon.schedule.preview import forecast
    from qoelab.error_handling import reported
    from qoelab.views.listing import print_sessions
    from qoelab.views.schedule import forecast_json, print_forecast
    from storage.codec import session_json

    if check and once:
        fail("choose one of --check and --once")
    with reported():
        config = load_config(file)
        if check:
            expected = forecast(config, db)
            print_json(forecast_json(config, expected)) if json else print_forecast(config, expected)
            return
        start_logging(as_json=json)
        if not once:
            Daemon(config, db).run()
            return
        sessions, all_stored = measure_once(config, db)
    if json:
        print_json([session_json(session) for session in sessions])
    elif sessions:
        print_sessions(sessions)
    if not all_stored or any(session.status != "ok" for session in sessions):
        raise typer.Exit(FAILED)
