"""Finds the incidents in a store. This is `qoelab.incidents`."""

from typing import Any, Unpack

from qoelab.api.arguments import File, to_address
from qoelab.api.errors import converting_os_errors
from qoelab.api.monitoring import recent_selection
from storage.query.filters import Filters, filters_of, make_selection
from storage.query.incidents.listing import Incident, find_incidents
from storage.store import Store


@converting_os_errors()
def incidents(db: File | None = None, **filters: Unpack[Filters]) -> list[Incident]:
    """Returns the stretches of time in which some sessions were clearly worse than their normal, or failing.

    Those that are still going on come first, and then those that hit the most sessions.

    Args:
        db: The store. By default it is $QOELAB_DB, or else qoelab.db.
        filters: The filters of `read_sessions`. Without `since`, the period is the store's last week.

    Raises:
        InputError: A filter is wrong.
        StoreError: The store is not there, or cannot be read.

    Example:
        for incident in qoelab.incidents(since="30d", tag="isp=B"):
            print(incident.since, incident.description, incident.cause)
    """
    selection = make_selection(**filters)
    with Store(to_address(db)) as store:
        selection = recent_selection(store, store.hide_sample_by_default(selection), all_time=False).selection
        return find_incidents(store, selection)


def incident_json(incident: Incident) -> dict[str, Any]:
    """Returns the incident as `--json` prints it, with the `filters` that list its sessions."""
    filters = filters_of(incident.selection)
    fields = {name: value for name, value in vars(incident).items() if name != "selection"}
    return fields | {"since": filters["since"], "until": filters["until"], "filters": filters}
