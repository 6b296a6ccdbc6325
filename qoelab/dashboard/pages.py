"""Defines the routes of the pages on a store. Each reads its filters, calls the API and fills a template."""

from dataclasses import asdict
from datetime import UTC, datetime, tzinfo
from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import HTMLResponse

from qoelab.api import monitoring
from qoelab.api.reporting import period_report
from qoelab.api.session_details import SessionDetails, sample_details, session_details
from qoelab.dashboard.filter_form import FilterForm, FilterFormError
from qoelab.dashboard.links import Links
from qoelab.dashboard.report import report_html
from qoelab.dashboard.responses import page_response
from qoelab.dashboard.session_chart import session_chart
from qoelab.dashboard.state import DashboardState, State
from qoelab.dashboard.trend_chart import trend_chart
from storage.errors import InputError
from storage.query import comparison
from storage.query.good import GoodThresholds, Score
from storage.query.grouping import TIME_GROUPINGS, parse_grouping
from storage.query.names import stored_names
from storage.query.pages import list_page
from storage.query.selection import Selection

_MAX_LISTED_SESSIONS = 100

router = APIRouter(include_in_schema=False)


class _FilteredPage:
    """Holds what the pages on many sessions share: the form of filters, and the sessions that it selects."""

    def __init__(self, request: Request, state: DashboardState, *own_parameters: str) -> None:
        self.store = state.store()
        self.form = _read_filters(request, state, *own_parameters)
        query = self.form.query
        self.selection, self._newest = monitoring.recent_selection(
            self.store, query.selection(state), all_time=query.is_all_time
        )
        self.links = self.form.links(request.url.path, self.selection)

    def response(self, template: str, *, is_empty: bool, **context: object) -> HTMLResponse:
        """Returns the page. It counts what lies outside a time range that was not chosen, or is empty."""
        query = self.form.query
        age_s = 0.0
        if self._newest and not query.until:
            age_s = (datetime.now(UTC) - self._newest).total_seconds()
        hidden = monitoring.hidden_sessions(self.store, self.selection)
        if query.since and not is_empty:
            hidden = hidden._replace(older=0)
        if query.until and not is_empty:
            hidden = hidden._replace(newer=0)
        return page_response(
            template,
            self.links,
            form=self.form,
            selection=self.selection,
            zone=self.selection.zone,
            age_s=age_s,
            hidden=hidden,
            **context,
        )


@router.get("/")
def overview(request: Request, state: State, by: str = "", score: Score = "mos") -> HTMLResponse:
    """Shows the incidents and alerts, the figures over time, and the worst sessions and groups."""
    if monitoring.is_empty(state.store()):
        return page_response("empty", Links(), store=state.store_name)
    page = _FilteredPage(request, state, "by", "score")
    grouping = parse_grouping(by or "target")
    if grouping in TIME_GROUPINGS:
        raise InputError("the overview already runs over time; Compare groups by hours, days and weeks")
    current = monitoring.store_overview(page.store, page.selection, grouping)
    trend = trend_chart(current, score, page.selection.zone, page.links)
    return page.response(
        "overview", is_empty=not current.groups, overview=current, by=grouping, score=score, trend=trend
    )


@router.get("/sessions")
def sessions(
    request: Request,
    state: State,
    sort: str = "newest",
    cursor: str = "",
    limit: Annotated[int, Query(ge=1)] = 50,
) -> HTMLResponse:
    """Shows one page of sessions."""
    page = _FilteredPage(request, state, "sort", "cursor", "limit")
    listing = list_page(page.store, page.selection, min(limit, _MAX_LISTED_SESSIONS), cursor, sort)
    return page.response("sessions", is_empty=not listing.total, listing=listing, sort=sort)


@router.get("/sessions/{session_id}")
def session(request: Request, state: State, session_id: str) -> HTMLResponse:
    """Shows one session. The filters choose nothing here, and are only passed on in the page's links."""
    form = _read_filters(request, state)
    details = session_details(state.store(), session_id, state.model)
    selection = form.query.parse(state.thresholds)
    misses_thresholds = state.store().count(
        Selection(id=details.session.id, good=False, thresholds=selection.thresholds)
    )
    missed = selection.thresholds if misses_thresholds else None
    return _session_response(details, form.links(request.url.path), selection.zone, missed, is_stored=True)


@router.get("/sample/{session_id}")
def sample_session(state: State, session_id: str) -> HTMLResponse:
    """Shows one of the sessions that ship with qoelab, for the links on the Translate page."""
    return _session_response(sample_details(session_id, state.model), Links(), UTC, None, is_stored=False)


@router.get("/compare")
def compare(
    request: Request, state: State, by: str = "", figure: str = "", baseline: str = ""
) -> HTMLResponse:
    """Shows how each group differs in the metric `figure`, and a table of all their metrics."""
    page = _FilteredPage(request, state, "by", "figure", "baseline")
    grouping, metric = parse_grouping(by or "probe"), figure or "good_pct"
    comparisons = comparison.compare(page.store, page.selection, grouping, metric, baseline or None)
    return page.response(
        "compare",
        is_empty=not comparisons,
        comparisons=comparisons,
        by=grouping,
        is_ranked=grouping not in TIME_GROUPINGS,
        metric=metric,
        baseline=baseline,
    )


@router.get("/report")
def report(request: Request, state: State) -> HTMLResponse:
    """Shows what `qoelab report` writes for these filters."""
    query = _read_filters(request, state).query
    period = period_report(state.store(), query.selection(state), all_time=query.is_all_time)
    return HTMLResponse(report_html(period))


def _read_filters(request: Request, state: DashboardState, *own_parameters: str) -> FilterForm:
    names = stored_names(state.store())
    form = FilterForm(request.query_params.multi_items(), own_parameters, names, state.thresholds)
    if form.errors:
        raise FilterFormError(form)
    return form


def _session_response(
    details: SessionDetails,
    links: Links,
    zone: tzinfo,
    missed_thresholds: GoodThresholds | None,
    *,
    is_stored: bool,
) -> HTMLResponse:
    return page_response(
        "session",
        links,
        zone=zone,
        details=details,
        session=details.session,
        is_stored=is_stored,
        missed_thresholds=missed_thresholds,
        losses=asdict(details.losses) if details.losses else None,
        chart=session_chart(details.session, details.time_series),
    )
