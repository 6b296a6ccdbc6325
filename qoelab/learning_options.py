"""Options that the commands which learn share."""

import math
import re
from pathlib import Path
from typing import Annotated

import typer

from qoelab.terminal import fail

DataOption = Annotated[
    Path | None, typer.Option(help="A CSV, Parquet or xlsx table, or a data set's folder; else the store.")
]
TargetOption = Annotated[str | None, typer.Option(metavar="COLUMN", help="The label; by default mos.")]
GroupOption = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="Rows that share it stay in one fold.")
]
ScaleOption = Annotated[
    str | None, typer.Option(metavar="LOW-HIGH", help="The label's, unless it is 1-5 or 0-100.")
]
ProbeOption = Annotated[
    list[str] | None, typer.Option(metavar="NAME", help="Only the store's sessions from this probe.")
]
ProfileOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="For a synthetic kind of viewer, such as gamer_sports.")
]
ProfilesOption = Annotated[Path | None, typer.Option(help="A TOML file of viewer profiles.")]
SeedOption = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="The same seed gives the same numbers.")]


def scale_bounds(scale: str | None) -> tuple[float, float] | None:
    if not scale:
        return None
    found = re.fullmatch(r"\s*(-?\d+(?:\.\d+)?)\s*(?:-|to|\.\.|:)\s*(-?\d+(?:\.\d+)?)\s*", scale)
    if not found or not -math.inf < float(found[1]) < float(found[2]) < math.inf:
        fail(f"--scale is the lowest and the highest score, such as 0-10, not {scale!r}")
    return float(found[1]), float(found[2])
