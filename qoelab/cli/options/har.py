"""Defines the options of the two commands that read a HAR, `import` and `inspect`."""

from pathlib import Path
from typing import Annotated

import typer

ManifestOption = Annotated[
    list[Path] | None,
    typer.Option(
        metavar="FILE",
        help="Supply a manifest that is missing from the HAR. Repeat the option for each HLS playlist.",
    ),
]
SegmentSecondsOption = Annotated[
    float | None,
    typer.Option(
        help="The duration of the video's segments in seconds, used if no manifest or HAR gives it."
    ),
]
