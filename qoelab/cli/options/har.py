"""Defines the options of the two commands that read a HAR, `import` and `inspect`."""

from pathlib import Path
from typing import Annotated

import typer

ManifestOption = Annotated[
    list[Path] | None,
    typer.Option(metavar="FILE", help="A manifest that the HAR lacks. Repeat it for each HLS playlist."),
]
SegmentSecondsOption = Annotated[
    float | None, typer.Option(help="The duration of the content's segments, where nothing gives it.")
]
