"""Writes the report on a period from the dashboard's templates. This is `qoelab.report`."""

from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Unpack

from qoelab.api.arguments import File, to_address, to_path
from qoelab.api.errors import converting_os_errors
from qoelab.api.reporting import PeriodReport, period_report
from qoelab.dashboard.links import NoLinks
from qoelab.dashboard.templating import fill
from qoelab.dashboard.trend_chart import trend_chart
from qoelab.wording.reports import report_lead
from storage.export.files import open_output
from storage.query.filters import Filters, filters_of, make_selection
from storage.query.good import DEFAULT_THRESHOLDS
from storage.store import Store


@converting_os_errors()
def report(out: File, db: File | None = None, *, force: bool = False, **filters: Unpack[Filters]) -> str:
    """Writes one HTML file on a period, which needs no other file and no network, and prints well.

    It sets the period against the one before, and has its incidents, causes, and best and worst groups.

    Args:
        out: The file to write. Only its owner can read it.
        db: The store. By default it is $QOELAB_DB, or else qoelab.db.
        force: Whether to replace a file that exists.
        filters: The filters of `read_sessions`. Without `since`, the period is the store's last week.

    Returns:
        The report's opening sentences, as for the text of a mail.

    Raises:
        InputError: A filter is wrong, or the file exists or cannot be written.
        StoreError: The store is not there, or cannot be read.

    Example:
        print(qoelab.report("week.html", since="7d", tag="isp=B"))
    """
    file, selection = to_path(out), make_selection(**filters)
    with Store(to_address(db)) as store, open_output(file, overwrite=force, store_name=store.name) as output:
        period = period_report(store, store.hide_sample_by_default(selection))
        output.write(report_html(period).encode())
    return report_lead(period.change, period.overview.incidents)


def report_html(period: PeriodReport) -> str:
    selection, links = period.selection, NoLinks()
    # The report states its period, zone and thresholds in sentences of their own.
    narrowing = replace(selection, since=None, until=None, zone=UTC, thresholds=DEFAULT_THRESHOLDS)
    return fill(
        "report",
        links,
        report=period,
        selection=selection,
        zone=selection.zone,
        filters=filters_of(narrowing),
        lead=report_lead(period.change, period.overview.incidents),
        trend=trend_chart(period.overview, "mos", selection.zone, links),
        written_at=datetime.now(UTC),
        version=version("qoelab"),
    )
