"""A cell's viewers and their rates."""

from typing import Any

from qoelab.terminal import out, plain, say
from qoelab.views.listing import plain_table
from qoelab.views.translation import print_source

_MOST_SHOWN = 50


def print_allocation(answer: dict[str, Any]) -> None:
    viewers, table = answer["viewers"], plain_table("viewer", "profile", "device")
    for heading in ("kbit/s", "MOS", "equal\nkbit/s", "equal\nMOS"):
        table.add_column(heading, justify="right")
    for each in viewers[:_MOST_SHOWN]:
        table.add_row(
            plain(each["viewer"]) + "*" * bool(each["outside"]),
            plain(each["profile"] or "-"),
            each["device"],
            *(
                text
                for kind in ("", "equal_")
                for text in (f"{each[kind + 'rate_kbps']:,.0f}", f"{each[kind + 'mos']:.2f}")
            ),
        )
    out.print(table)
    say(*[f"and {len(viewers) - _MOST_SHOWN:,} more; --json gives all."] * (len(viewers) > _MOST_SHOWN))
    if count := sum(bool(each["outside"]) for each in viewers):
        say(f"* Caution: {count:,} of the links are worse than any that was measured.")
    gain = f"The {answer['objective']} MOS gains {answer['gain']:.2f} over an equal split."
    out.print(gain, style="bold")
    say(
        f"Mean {answer['mean_mos']:.2f} against {answer['equal_mean_mos']:.2f},"
        f" and worst {answer['worst_mos']:.2f} against {answer['equal_worst_mos']:.2f},"
        f" with {answer['used_kbps']:,.0f} of {answer['capacity_kbps']:,.0f} kbit/s used.",
        *answer["left_out"],
        answer["note"],
    )
    print_source(answer["source"])
