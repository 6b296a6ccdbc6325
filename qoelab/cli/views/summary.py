"""Prints the aggregates of groups of sessions, each with its interval under it."""

from collections.abc import Iterator, Sequence

from qoelab.cli.terminal import out
from qoelab.cli.views.tables import plain_table
from qoelab.wording.summaries import data_notes, good_definition, group_notes
from qoelab.wording.values import plain
from storage.query.grouping import TIME_GROUPINGS, group_label
from storage.query.intervals import Estimate
from storage.query.selection import Selection
from storage.query.summary import Summary

# The heading, the summary's field and its decimals.
_METRICS = (
    ("good\n%", "good_pct", 0),
    ("MOS", "mos", 2),
    ("ext.\nMOS", "extended_mos", 2),
    ("failed\n%", "failure_pct", 1),
    ("start\ns", "startup_delay_s", 2),
    ("stalls\neach", "stall_count", 2),
    ("stalled\n%", "stalled_pct", 1),
    ("bitrate\nkbit/s", "video_bitrate_kbps", 0),
)
_WIDE_COLUMNS = 105


def print_summaries(summaries: Sequence[Summary], selection: Selection) -> None:
    """Prints a table with a row for each group, and the footnotes that apply."""
    key_headings = [
        f"{key}\n{selection.zone}" if key in TIME_GROUPINGS else plain(key) for key in summaries[0].group
    ]
    table = plain_table(*key_headings)
    table.add_column("n", justify="right", no_wrap=True)
    has_extended = any(summary.extended_mos.sessions for summary in summaries)
    shown = [metric for metric in _METRICS if has_extended or metric[1] != "extended_mos"]
    for heading, _, _ in shown:
        table.add_column(heading, justify="right", no_wrap=True)
    for summary in summaries:
        keys = [plain(group_label(grouping, value)) for grouping, value in summary.group.items()]
        metrics = [_estimate_text(getattr(summary, field), decimals) for _, field, decimals in shown]
        table.add_row(*keys, _count_text(summary), *metrics)
    out.print(table)
    for footnote in _footnotes(summaries, selection):
        out.print(footnote)


def _count_text(summary: Summary) -> str:
    text = f"{summary.sessions - summary.invalid:,}"
    if summary.imported:
        text = f"~{text}"
    if summary.invalid:
        text += f"\n+{summary.invalid:,}"
    return text


def _estimate_text(estimate: Estimate, decimals: int) -> str:
    text = "-" if estimate.value is None else f"{estimate.value:.{decimals}f}"
    if estimate.low is not None:
        # In a narrow terminal the two ends get a line each, so that the groups' names keep their room.
        dash = "-" if out.width >= _WIDE_COLUMNS else "-\n"
        text += f"\n{estimate.low:.{decimals}f}{dash}{estimate.high:.{decimals}f}"
    return text


def _footnotes(summaries: Sequence[Summary], selection: Selection) -> Iterator[str]:
    yield "Under each figure is its 95% interval."
    yield good_definition(selection.thresholds)
    if any(summary.invalid for summary in summaries):
        yield "+ invalid sessions"
    if any(summary.imported for summary in summaries):
        yield "~ with imported sessions, which --origin measured leaves out"
    yield from map(plain, data_notes(summaries))
    yield from group_notes(summaries)
