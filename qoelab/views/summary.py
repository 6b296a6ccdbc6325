"""Groups of sessions: each figure, and its interval under it."""

from collections.abc import Sequence

from qoelab.terminal import out, plain
from qoelab.views.listing import number, plain_table
from storage.query.intervals import Estimate
from storage.query.summary import Summary

_FIGURES = (
    ("MOS", "mos", 2),
    ("failed\n%", "failure_pct", 1),
    ("start-up\ns", "startup_delay_s", 2),
    ("stalls a\nsession", "stall_count", 2),
    ("stalled\n%", "stalled_pct", 1),
    ("bitrate\nkbit/s", "video_bitrate_kbps", 0),
)


def print_summaries(summaries: Sequence[Summary], zone: str) -> None:
    table = plain_table(
        *(f"{key}\n{zone}" if key in ("hour", "day") else plain(key) for key in summaries[0].group)
    )
    for heading in ("n", *(heading for heading, _, _ in _FIGURES)):
        table.add_column(heading, justify="right", no_wrap=True)
    for summary in summaries:
        keys = ("(none)" if key is None else plain(str(key)) for key in summary.group.values())
        count = "~" * bool(summary.imported) + f"{summary.sessions - summary.invalid:,}"
        figures = (_figure(getattr(summary, name), decimals) for _, name, decimals in _FIGURES)
        table.add_row(*keys, count + f"\n+{summary.invalid:,}" * bool(summary.invalid), *figures)
    out.print(table)
    out.print("Under each figure is its 95% interval.")
    if any(summary.invalid for summary in summaries):
        out.print("+ invalid sessions, which were the probe's fault and enter no figure")
    if any(summary.imported for summary in summaries):
        out.print("~ includes estimates from imported HARs; --origin measured leaves them out")
    if len(models := sorted({model for summary in summaries for model in summary.mos_models})) > 1:
        names = plain(", ".join(models))
        out.print(
            f"The MOS mixes the scores of several models ({names}); `qoelab relabel` scores all with one."
        )
    if any(summary.sample for summary in summaries):
        out.print(
            "These include the lab sample that ships with qoelab, which is no measurement of your network."
        )
    if any(summary.group.get("media_host", "") is None for summary in summaries):
        out.print("(none) includes the sessions that failed before any media arrived")


def _figure(estimate: Estimate, decimals: int) -> str:
    value = number(estimate.value, decimals).replace(",", "")
    return (
        value
        if estimate.low is None
        else f"{value}\n{estimate.low:.{decimals}f}-{estimate.high:.{decimals}f}"
    )
