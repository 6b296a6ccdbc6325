"""Gives the terminal's tables one look."""

from rich import box
from rich.table import Table

from qoelab.cli.terminal import print_lines


def plain_table(*headings: str) -> Table:
    """Returns an empty table with a rule under its headings. Long cells wrap, so that nothing is cut off."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for heading in headings:
        table.add_column(heading, overflow="fold")
    return table


def print_omitted(total: int, shown: int, ending: str = "") -> None:
    """Says how many rows were not shown, if there are more than `shown` in all."""
    if total > shown:
        print_lines(f"and {total - shown:,} more{ending}")
