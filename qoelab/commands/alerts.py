"""`qoelab alerts`: what is firing, and what has fired."""

from typing import Annotated

import typer

from qoelab.damage import reporting_damage
from qoelab.options import DEFAULT_STORE, JsonOption, StoreOption
from qoelab.terminal import err, print_json


@reporting_damage()
def alerts(
    limit: Annotated[int, typer.Option(min=1, max=1_000_000, help="How many to list at most.")] = 50,
    db: StoreOption = DEFAULT_STORE,
    json: JsonOption = False,
) -> None:
    """List the alerts that are firing, and then those that have cleared."""
    from dataclasses import asdict

    from qoelab.error_handling import reported
    from qoelab.views.fleet import print_alerts
    from storage.export.cells import json_value
    from storage.fleet.alerts import latest_alerts
    from storage.store import Store

    with reported(), Store(db) as store:
        found = latest_alerts(store, limit)
    if json:
        print_json([json_value(asdict(alert)) for alert in found])
    elif found:
        print_alerts(found)
    else:
        err.print("No alert has fired.")
