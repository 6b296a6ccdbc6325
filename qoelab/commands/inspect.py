"""`qoelab inspect`: what a HAR or a manifest holds."""

from pathlib import Path
from typing import Annotated

import typer

from qoelab.options import JsonOption
from qoelab.terminal import fail, print_json

ManifestOption = Annotated[
    list[Path] | None,
    typer.Option(metavar="FILE", help="A manifest that the HAR lacks. Repeat it for each HLS playlist."),
]
SegmentOption = Annotated[
    float | None, typer.Option(help="The duration of the content's segments, where nothing gives it.")
]


def inspect(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A HAR, or an HLS, DASH or Vimeo manifest.")],
    manifest: ManifestOption = None,
    segment_seconds: SegmentOption = None,
    json: JsonOption = False,
) -> None:
    """Say what a HAR or a manifest holds. Nothing is stored, and nothing that it names is opened."""
    from collector.har_import.errors import HarError
    from collector.har_import.given import checked_hints, load_manifests
    from collector.har_import.inspection import inspect_file
    from qoelab.views.inspection import print_inspection
    from storage.imported import Hints

    try:
        report = inspect_file(
            file, load_manifests(manifest or ()), checked_hints(Hints(segment_s=segment_seconds))
        )
    except HarError as error:
        fail(str(error))
    if json:
        print_json(report)
    else:
        print_inspection(report)
