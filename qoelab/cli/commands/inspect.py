"""Defines `qoelab inspect`, which says what a HAR or a manifest holds."""

from pathlib import Path
from typing import Annotated

import typer

from collector.har_import.inspection import inspect_file
from collector.har_import.options import check_hints, load_manifests
from qoelab.cli.options.general import JsonOption
from qoelab.cli.options.har import ManifestOption, SegmentSecondsOption
from qoelab.cli.terminal import print_json
from qoelab.cli.views.inspection import print_inspection
from qoelab.wording.keywords import with_flags_in_notes
from storage.imported import Hints


def inspect(
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE", help="The file to describe: a HAR, or an HLS, DASH or Vimeo manifest."
        ),
    ],
    manifest: ManifestOption = None,
    segment_seconds: SegmentSecondsOption = None,
    json: JsonOption = False,
) -> None:
    """Prints a HAR's media downloads, or a manifest's renditions."""
    manifests = load_manifests(manifest or ())
    hints = check_hints(Hints(segment_s=segment_seconds))
    report = with_flags_in_notes(inspect_file(file, manifests, hints))
    if json:
        print_json(report)
    else:
        print_inspection(report)
