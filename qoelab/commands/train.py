"""`qoelab train`: fits a model and saves it."""

from pathlib import Path
from typing import Annotated

import typer

from qoelab.extras import require
from qoelab.learning_options import (
    DataOption,
    GroupOption,
    ProbeOption,
    ProfilesOption,
    ScaleOption,
    SeedOption,
    TargetOption,
    scale_bounds,
)
from qoelab.options import DEFAULT_STORE, ForceOption, JsonOption, StoreOption
from qoelab.terminal import err, plain, print_json


def train(
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="By default model.json, or warning.json.")
    ] = None,
    features: Annotated[
        list[str] | None,
        typer.Option(metavar="NAMES", help="Columns with commas between, or basic, network or all."),
    ] = None,
    warning: Annotated[
        bool, typer.Option("--warning", help="The early warning, for `measure` and the daemon.")
    ] = False,
    data: DataOption = None,
    target: TargetOption = None,
    group: GroupOption = None,
    scale: ScaleOption = None,
    probe: ProbeOption = None,
    profiles: ProfilesOption = None,
    seed: SeedOption = 42,
    force: ForceOption = False,
    db: StoreOption = DEFAULT_STORE,
    json: JsonOption = False,
) -> None:
    """Fit a model of the MOS, or the early warning, and save it with its card."""
    require("modeling")
    from qoelab import answers
    from qoelab.error_handling import reported
    from qoelab.views.card import print_card
    from qoelab.views.progress import progress_bar

    out = out or Path("warning.json" if warning else "model.json")
    with reported(), progress_bar("Learning"):
        card = answers.train(
            out,
            features=features,
            warning=warning,
            data=data,
            target=target,
            group=group,
            scale=scale_bounds(scale),
            probe=probe,
            profiles=profiles,
            seed=seed,
            force=force,
            db=db,
        )
    (print_json if json else print_card)(card)
    err.print(plain(f"Wrote {out}."), soft_wrap=True)
