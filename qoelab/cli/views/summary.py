"""Prints the aggregates of groups of sessions, each with its interval under it."""

from collections.abc import Iterator, Sequence

from qoelab.cli.terminal import out
from qoelab.cli.views.tables import plain_table
from qoelab.wording.values import plain
from storage.query.intervals import Estimate
from storage.query.summary import Summary

# The heading, the summary's field and its decimals.
_METRICS = (
    ("MOS", "mos", 2),
    ("failed\n%", "failure_pct", 1),
    ("start-up\ns", "startup_delay_s", 2),
    ("stalls a\nsession", "stall_count", 2),
    ("stalled\n%", "stalled_pct", 1),
    ("bitrate\nkbit/s", "video_bitrate_kbps", 0),
)


def print_summaries(summaries: Sequence[Summary], zone_name: str) -> None:
    """Prints a table with a row for each group, and the footnotes that apply."""
    key_headings = [
        f"{key}\n{zone_name}" if key in ("hour", "day") else plain(key) for key in summaries[0].group
    ]
    table = plain_table(*key_headings)
    table.add_column("n", justify="right", no_wrap=True)
    for heading, _, _ in _METRICS:
        table.add_column(heading, justify="right", no_wrap=True)
    for summary in summaries:
        keys = ["(none)" if key is None else plain(str(key)) for key in summary.group.values()]
        metrics = [_estimate_text(getattr(summary, field), decimals) for _, field, decimals in _METRICS]
        table.add_row(*keys, _count_text(summary), *metrics)
    out.print(table)
    for footnote in _footnotes(summaries):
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
        text += f"\n{estimate.low:.{decimals}f}-{estimate.high:.{decimals}f}"
    return text


def _footnotes(summaries: Sequence[Summary]) -> Iterator[str]:
    yield "Under each figure is its 95% interval."
    if any(summary.invalid for summary in summaries):
        yield "+ invalid sessions, which were the probe's fault and enter no figure"
    if any(summary.imported for summary in summaries):
        yield "~ includes estimates from imported HARs; --origin measured leaves them out"
    models = sorted({model for summary in summaries for model in summary.mos_models})
    if len(models) > 1:
        names = plain(", ".join(models))
        yield f"The MOS mixes the scores of several models ({names}); `qoelab relabel` scores all with one."
    if any(summary.sample for summary in summaries):
        yield "These include the lab sample that ships with qoelab, which is no measurement of your network."
    if any(("media_host", None) in summary.group.items() for summary in summaries):
        yield "(none) includes the sessions that failed before any media arrived"
