"""Defines `qoelab incidents`, which lists what went wrong in a period."""

from qoelab.api import incidents as api
from qoelab.cli.damage import reporting_damage
from qoelab.cli.options.filters import with_filters
from qoelab.cli.options.general import DEFAULT_STORE, JsonOption, StoreOption
from qoelab.cli.terminal import print_json, print_note
from qoelab.cli.views.incidents import print_incidents
from storage.query.filters import Filters


@with_filters
@reporting_damage()
def incidents(filters: Filters, db: StoreOption = DEFAULT_STORE, json: JsonOption = False) -> None:
    """Prints the incidents among the sessions that match the filters."""
    found = api.incidents(db, **filters)
    if json:
        print_json([api.incident_json(incident) for incident in found])
    elif found:
        print_incidents(found)
    elif filters.get("since"):
        print_note("No incident was found.")
    else:
        print_note("No incident was found in the last week of sessions; --since looks further back.")
