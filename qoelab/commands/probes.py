"""`qoelab probes`: which daemons are alive."""

from typing import Annotated

import typer

from qoelab.damage import reporting_damage
from qoelab.options import DEFAULT_STORE, JsonOption, StoreOption
from qoelab.terminal import err, print_json


@reporting_damage()
def probes(
    forget: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Remove a retired probe's heartbeat; its sessions stay."),
    ] = None,
    db: StoreOption = DEFAULT_STORE,
    json: JsonOption = False,
) -> None:
    """Show each probe's last heartbeat, and which probes are silent."""
    from dataclasses import asdict

    from qoelab.error_handling import reported
    from qoelab.views.fleet import print_probes
    from storage.export.cells import json_value
    from storage.fleet import heartbeats
    from storage.store import Store

    with reported(), Store(db) as store:
        if forget is not None:
            heartbeats.forget(store, forget)
        found = heartbeats.probe_states(store)
    if json:
        print_json([json_value(asdict(p.beat)) | {"state": p.state, "silent_s": p.silent_s} for p in found])
    elif found:
        print_probes(found)
    else:
        err.print("This store has no probe's heartbeat; `qoelab run` sends them.")
