"""Defines `qoelab probes` and `qoelab alerts`, which show the state of the daemons that feed a store."""

from dataclasses import asdict
from typing import Annotated

import typer

from qoelab.cli.damage import reporting_damage
from qoelab.cli.options.general import DEFAULT_STORE, JsonOption, ListLimitOption, StoreOption
from qoelab.cli.terminal import print_json, print_note
from qoelab.cli.views.fleet import print_alerts, print_probes
from storage.export.cells import json_value
from storage.fleet import heartbeats
from storage.fleet.alerts import latest_alerts
from storage.store import Store


@reporting_damage()
def probes(
    forget: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Remove this retired probe from the list. Its sessions are kept."),
    ] = None,
    db: StoreOption = DEFAULT_STORE,
    json: JsonOption = False,
) -> None:
    """Prints each probe's last heartbeat and its state."""
    with Store(db) as store:
        if forget is not None:
            heartbeats.forget_probe(store, forget)
        states = heartbeats.probe_states(store)
    if json:
        print_json(
            [
                json_value(asdict(probe.heartbeat)) | {"state": probe.state, "silent_s": probe.silent_s}
                for probe in states
            ]
        )
    elif states:
        print_probes(states)
    else:
        print_note("This store has no probe's heartbeat; `qoelab run` sends them.")


@reporting_damage()
def alerts(limit: ListLimitOption = 50, db: StoreOption = DEFAULT_STORE, json: JsonOption = False) -> None:
    """Prints the latest alerts, the open ones first."""
    with Store(db) as store:
        latest = latest_alerts(store, limit)
    if json:
        print_json([json_value(asdict(alert)) for alert in latest])
    elif latest:
        print_alerts(latest)
    else:
        print_note("No alert has fired.")
