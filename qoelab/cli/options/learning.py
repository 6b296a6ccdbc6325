"""Defines the options of the commands that learn from data."""

import math
import re
from pathlib import Path
from typing import Annotated

import typer

from qoelab.cli.terminal import fail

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

_NUMBER = r"-?\d+(?:\.\d+)?"
# Such as 0-10, 0 to 10, 0..10 or 0:10.
_SCALE = re.compile(rf"\s*(?P<low>{_NUMBER})\s*(?:-|to|\.\.|:)\s*(?P<high>{_NUMBER})\s*")


def parse_scale(text: str | None) -> tuple[float, float] | None:
    """Returns the lowest and the highest score that --scale names, or None if it was not given."""
    if not text:
        return None
    match = _SCALE.fullmatch(text)
    if not match or not -math.inf < float(match["low"]) < float(match["high"]) < math.inf:
        fail(f"--scale is the lowest and the highest score, such as 0-10, not {text!r}")
    return float(match["low"]), float(match["high"])
