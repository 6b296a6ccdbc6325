"""A saved model's card."""

from typing import Any

from qoelab.terminal import out, plain, say
from qoelab.views.listing import number, plain_table

_WARNERS = {"model": "the model", "no_change": "no change", "throughput_threshold": "a throughput threshold"}


def print_card(card: dict[str, Any]) -> None:
    say(f"{card['learner']}, from {card['sessions']:,} sessions of {card['data']}.")
    validation = card["validation"]
    if card["kind"] == "mos":
        table = plain_table("feature", "unit", "seen")
        for feature in card["features"]:
            seen = ", ".join(feature["levels"]) or f"{feature['least']:,.6g} to {feature['greatest']:,.6g}"
            table.add_row(plain(feature["name"]), feature["unit"], plain(seen))
        out.print(table)
        _print_errors(card["label"], validation)
    else:
        say(f"In {validation['troubled_share']:.0%} of their {card['rows']:,} seconds came {card['label']}.")
        _print_warners(f"on {validation['method']}", validation)
        _print_warners("only after the first 10 s", validation["later"])
        _print_errors("The final MOS from the first 10 s", validation["final_mos"])
    say(*card["notes"])


def _print_warners(heading: str, found: dict[str, Any]) -> None:
    table = plain_table(heading, "precision", "recall", "PR-AUC", "calm sessions\nwarned", "lead, s")
    for key, name in _WARNERS.items():
        shares = (
            number(found[key][merit], 2)
            for merit in ("precision", "recall", "pr_auc", "calm_sessions_warned")
        )
        table.add_row(name, *shares, number(found[key]["median_lead_s"], 1))
    out.print(table)


def _print_errors(what: str, found: dict[str, Any]) -> None:
    say(
        f"{what}, on {found['method']}: RMSE {found['rmse']:.3g},"
        f" where the mean has {found['rmse_of_the_mean']:.3g}.",
        f"The 90% intervals held {found['coverage_pct']:.1f}%, and were {found['interval_width']:.3g} wide.",
    )
