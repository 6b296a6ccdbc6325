"""`qoelab lab links`: the presets."""

from qoelab.options import JsonOption
from qoelab.terminal import out, print_json


def links(json: JsonOption = False) -> None:
    """List the named links."""
    from collector.lab.links.making import FIGURES, PRESETS
    from qoelab.views.listing import plain_table

    if json:
        print_json(PRESETS)
        return
    names = [name for name in FIGURES if any(name in preset for preset in PRESETS.values())]
    table = plain_table("preset", *names)
    for preset, figures in PRESETS.items():
        table.add_row(preset, *(f"{figures[name]:g}" if name in figures else "-" for name in names))
    out.print(table)
