"""Prints the results of a campaign, which is a planned series of lab sessions.

In a comparison, a variant is one player with one bitrate ladder. A draw is one randomly chosen link, on which
every variant is played.
"""

from collector.lab.campaign.comparison import SCORE_TITLES, PairedComparison
from collector.lab.campaign.tally import CampaignTally
from qoelab.cli.terminal import out, print_lines
from qoelab.cli.views.tables import plain_table
from qoelab.wording.values import plain
from storage.query.intervals import Estimate

# The heading, the metric and its decimals. The score's column comes before these.
_COLUMNS = (
    ("start-up, s", "startup_delay_s", 2),
    ("stalled, s", "stall_duration_s", 1),
    ("kbit/s", "video_bitrate_kbps", 0),
)


def print_tally(tally: CampaignTally) -> None:
    """Prints how many of a campaign's sessions are valid, and the distribution of their scores."""
    out.print(f"{tally['valid']} of {tally['planned']} sessions are valid; {tally['failed']} of them failed.")
    if mos := tally["mos"]:
        classes = ", ".join(f"{name}: {count}" for name, count in tally["classes"].items())
        out.print(f"MOS from {mos['least']:.2f} to {mos['greatest']:.2f}, median {mos['median']:.2f}.")
        out.print(f"By rounded MOS: {classes}")


def print_comparison(comparison: PairedComparison) -> None:
    """Prints each variant's means, each pair's differences, and a verdict on each pair."""
    columns = [(SCORE_TITLES[comparison.score], comparison.score, 2), *_COLUMNS]
    headings = [heading for heading, _, _ in columns]
    means = plain_table("", "sessions", "failed", *headings)
    for variant in comparison.variants:
        cells = _cells(variant.means, columns, signed=False)
        means.add_row(plain(variant.name), str(variant.sessions), str(variant.failed), *cells)

    differences = plain_table("paired difference", "draws", *headings)
    for pair in comparison.pairs:
        name = plain(f"{pair.first} less {pair.second}")
        differences.add_row(
            name, str(pair.differences["mos"].sessions), *_cells(pair.differences, columns, signed=True)
        )

    draws = max(variant.means["mos"].sessions for variant in comparison.variants)
    note = (
        f"Under each figure is its 95% interval. The means are over the {draws} draws that all scored on.\n"
    )
    out.print(means, "", differences, note, sep="\n")
    for pair in comparison.pairs:
        print_lines(f"{pair.first} against {pair.second}: {pair.verdict}.")


def _cells(estimates: dict[str, Estimate], columns: list[tuple[str, str, int]], *, signed: bool) -> list[str]:
    sign = "+" if signed else ""
    return [_estimate_text(estimates[metric], f"{sign}.{decimals}f") for _, metric, decimals in columns]


def _estimate_text(estimate: Estimate, spec: str) -> str:
    if estimate.value is None:
        return "-"
    if estimate.low is None:
        return f"{estimate.value:{spec}}"
    return f"{estimate.value:{spec}}\n{estimate.low:{spec}} to {estimate.high:{spec}}"
