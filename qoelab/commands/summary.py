"""`qoelab summary`: aggregates for groups of sessions."""

from typing import Annotated

import typer

from qoelab.damage import reporting_damage
from qoelab.filters import Filters, with_filters
from qoelab.options import DEFAULT_STORE, JsonOption, StoreOption
from qoelab.terminal import err, print_json


@with_filters
@reporting_damage()
def summary(
    filters: Filters,
    by: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY",
            help="target (the default), probe, media_host, hour (of the day), day or tag:NAME; or several.",
        ),
    ] = None,
    timezone: Annotated[str, typer.Option(help="Of hours, days, --since and --until.")] = "UTC",
    db: StoreOption = DEFAULT_STORE,
    json: JsonOption = False,
) -> None:
    """Give the mean MOS and CTA-2066's aggregates for groups of sessions, with 95% intervals."""
    from dataclasses import asdict

    from qoelab.error_handling import reported
    from qoelab.views.summary import print_summaries
    from storage.query.selection import make_selection
    from storage.query.summary import summarise
    from storage.query.times import parse_zone
    from storage.store import Store

    with reported():
        zone = parse_zone(timezone)
        selection = make_selection(**filters, zone=zone)
        with Store(db) as store:
            selection = store.keeping_sample_apart(selection)
            groups = summarise(
                store, selection, [k for text in by or ["target"] for k in text.split(",")], zone
            )
    if json:
        print_json([asdict(group) for group in groups])
    elif groups:
        print_summaries(groups, str(zone))
    else:
        err.print("No session matches.")
