"""Defines `qoelab lab links`, which lists the preset links."""

from collector.lab.links.builder import LINK_PARAMETERS, PRESETS
from qoelab.cli.options.general import JsonOption
from qoelab.cli.terminal import out, print_json
from qoelab.cli.views.tables import plain_table


def links(json: JsonOption = False) -> None:
    """Prints each preset's parameters, in a column for each parameter that any preset sets."""
    if json:
        print_json(PRESETS)
        return
    columns = [column for column in LINK_PARAMETERS if any(column in preset for preset in PRESETS.values())]
    table = plain_table("preset", *columns)
    for name, preset in PRESETS.items():
        table.add_row(name, *(f"{preset[column]:g}" if column in preset else "-" for column in columns))
    out.print(table)
