"""Prints how a radio cell's capacity is shared among its viewers."""

from modeling.translation.results import Allocation, ViewerAllocation
from qoelab.cli.terminal import out, print_lines
from qoelab.cli.views.tables import plain_table, print_omitted
from qoelab.cli.views.translation import print_source
from qoelab.wording.values import plain

_MAX_VIEWERS_SHOWN = 50


def print_allocation(allocation: Allocation) -> None:
    """Prints each viewer's rate and MOS, and then the gain over an equal split."""
    _print_viewers(allocation["viewers"])
    out.print(
        f"The {allocation['objective']} MOS gains {allocation['gain']:.2f} over an equal split.", style="bold"
    )
    print_lines(
        f"Mean {allocation['mean_mos']:.2f} against {allocation['equal_mean_mos']:.2f},"
        f" and worst {allocation['worst_mos']:.2f} against {allocation['equal_worst_mos']:.2f},"
        f" with {allocation['used_kbps']:,.0f} of {allocation['capacity_kbps']:,.0f} kbit/s used.",
        *allocation["left_out"],
        allocation["note"],
    )
    print_source(allocation["source"])


def _print_viewers(viewers: list[ViewerAllocation]) -> None:
    table = plain_table("viewer", "profile", "device")
    for heading in ("kbit/s", "MOS", "equal\nkbit/s", "equal\nMOS"):
        table.add_column(heading, justify="right")
    for viewer in viewers[:_MAX_VIEWERS_SHOWN]:
        footnote_mark = "*" if viewer["outside"] else ""
        table.add_row(
            plain(viewer["viewer"]) + footnote_mark,
            plain(viewer["profile"] or "-"),
            viewer["device"],
            f"{viewer['rate_kbps']:,.0f}",
            f"{viewer['mos']:.2f}",
            f"{viewer['equal_rate_kbps']:,.0f}",
            f"{viewer['equal_mos']:.2f}",
        )
    out.print(table)
    print_omitted(len(viewers), _MAX_VIEWERS_SHOWN, "; --json gives all.")
    if outside := [viewer for viewer in viewers if viewer["outside"]]:
        print_lines(f"* Caution: {len(outside):,} of the links are worse than any that was measured.")
