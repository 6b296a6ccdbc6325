"""`qoelab allocate`: shares a cell among its viewers."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from qoelab.extras import require
from qoelab.learning_options import ProfilesOption
from qoelab.options import DEFAULT_STORE, JsonOption, StoreOption
from qoelab.terminal import print_json


def allocate(
    viewers: Annotated[
        Path,
        typer.Argument(
            metavar="VIEWERS",
            help="A table with throughput_kbps, rtt_ms, loss_pct, and perhaps viewer and profile.",
        ),
    ],
    capacity_kbps: Annotated[float, typer.Option(help="What the cell carries in all.")],
    objective: Annotated[
        Literal["mean", "worst"], typer.Option(help="Which MOS to make as high as can be.")
    ] = "mean",
    profiles: ProfilesOption = None,
    db: StoreOption = DEFAULT_STORE,
    json: JsonOption = False,
) -> None:
    """Find the rates that serve a cell's viewers best, and the gain over an equal split."""
    require("modeling")
    from qoelab import answers
    from qoelab.error_handling import reported
    from qoelab.views.allocation import print_allocation

    with reported():
        answer = answers.allocate(viewers, capacity_kbps, objective=objective, profiles=profiles, db=db)
    (print_json if json else print_allocation)(answer)
