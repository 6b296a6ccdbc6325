"""Prints the aggregates of groups of sessions, each with its interval under it."""

from collections.abc import Iterator, Sequence

from qoelab.cli.terminal import out
from qoelab.cli.views.tables import plain_table
from qoelab.wording.summaries import good_definition, group_notes, has_gaps_in_extended_mos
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
    if any(summary.unscored for summary in summaries):
        yield "Sessions without a score were judged by their start-up and stalls alone."
    if has_gaps_in_extended_mos(summaries):
        yield "Some sessions have no extended MOS, so its mean covers fewer; `qoelab relabel` adds it."
    if any(summary.invalid for summary in summaries):
        yield "+ invalid sessions, which were the probe's fault and enter no figure"
    if any(summary.imported for summary in summaries):
        yield "~ includes estimates from imported HARs; --origin measured leaves them out"
    models = sorted({model for summary in summaries for model in summary.mos_models})
    if len(models) > 1:
        names = plain(", ".join(models))
        yield f"The MOS mixes the scores of several models ({names}); `qoelab relabel` scores all with one."
    if len({model for summary in summaries for model in summary.extended_mos_models}) > 1:
        yield "The extended MOS mixes several versions of its model; `qoelab relabel` scores all with one."
    if any(summary.sample for summary in summaries):
        yield "These include the lab sample that ships with qoelab, which is no measurement of your network."
    yield from group_notes(summaries)
