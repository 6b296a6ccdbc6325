"""Defines `qoelab run`, the daemon that measures targets on a schedule."""

from pathlib import Path
from typing import Annotated

import typer

from collector.daemon.config.loading import Config, load_config
from collector.daemon.logs import start_logging
from collector.daemon.loop import Daemon, measure_once
from collector.daemon.schedule.preview import preview_schedule
from qoelab.cli.options.general import DEFAULT_STORE, StoreOption
from qoelab.cli.terminal import FAILED, fail, print_json
from qoelab.cli.views.listing import print_sessions
from qoelab.cli.views.schedule import print_preview, print_preview_as_json
from storage.codec import session_json


def run(
    file: Annotated[
        Path, typer.Argument(metavar="CONFIG", help="The TOML config file. `qoelab init` writes an example.")
    ],
    check: Annotated[
        bool, typer.Option("--check", help="Validate the config and print the next runs, without measuring.")
    ] = False,
    once: Annotated[bool, typer.Option("--once", help="Measure every target once, and then exit.")] = False,
    db: StoreOption = DEFAULT_STORE,
    json: Annotated[
        bool,
        typer.Option("--json", help="Log as JSON. With --check or --once, also print the result as JSON."),
    ] = False,
) -> None:
    """Runs the daemon until it is stopped, or for one round, or only previews its schedule."""
    if check and once:
        fail("choose one of --check and --once")
    config = load_config(file)
    if check:
        _check(config, db, json=json)
        return
    start_logging(as_json=json)
    if once:
        _run_once(config, db, json=json)
    else:
        Daemon(config, db).run()


def _check(config: Config, address: str, *, json: bool) -> None:
    preview = preview_schedule(config, address)
    if json:
        print_preview_as_json(config, preview)
    else:
        print_preview(config, preview)


def _run_once(config: Config, address: str, *, json: bool) -> None:
    sessions, all_stored = measure_once(config, address)
    if json:
        print_json([session_json(session) for session in sessions])
    elif sessions:
        print_sessions(sessions)
    if not all_stored or any(session.status != "ok" for session in sessions):
        raise typer.Exit(FAILED)
