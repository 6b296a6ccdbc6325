"""Defines `qoelab import`, which imports sessions from HARs, exports and spooled recordings.

The spool is the folder in which a recording waits until the store has taken it.
"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from collector.har_import.options import ViewingOptions, check_hints, load_manifests
from collector.lab.sample import import_sample
from qoelab.api.importing import FileRefusal, HarNote, HarOptions, ImportedVisit, import_file
from qoelab.cli.options.general import DEFAULT_STORE, JsonOption, SecretOption, StoreOption
from qoelab.cli.options.har import ManifestOption, SegmentSecondsOption
from qoelab.cli.terminal import BAD_INPUT, fail, print_error, print_json, print_note
from qoelab.cli.views.imports import print_restored, print_sample, print_visit
from scoring.p1203 import load_model
from storage.codec import session_json
from storage.export.restore import RestoreCounts
from storage.imported import Hints


def import_(
    files: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="FILE...", help="HAR files, .jsonl exports, or recordings from a probe's spool folder."
        ),
    ] = None,
    sample: Annotated[
        bool, typer.Option("--sample", help="Load the lab sessions that ship with qoelab.")
    ] = False,
    manifest: ManifestOption = None,
    seconds: Annotated[
        float | None,
        typer.Option(
            help="How many seconds were watched from the first frame, stalls included. By default the"
            " viewing lasts until the HAR ends."
        ),
    ] = None,
    segment_seconds: SegmentSecondsOption = None,
    fps: Annotated[
        float | None, typer.Option(help="The video's frame rate, used if the HAR does not give it.")
    ] = None,
    aspect: Annotated[
        str | None,
        typer.Option(help="The aspect ratio, such as 16:9, used if the HAR does not give the width."),
    ] = None,
    codec: Annotated[
        str | None, typer.Option(help="The video codec, such as h264, used if the HAR does not give it.")
    ] = None,
    audio_kbps: Annotated[
        float | None, typer.Option(help="The bitrate of the audio inside the video segments, in kbit/s.")
    ] = None,
    display: Annotated[
        str | None, typer.Option(help="The screen size to score for. The default is 1920x1080.")
    ] = None,
    device: Annotated[
        str | None, typer.Option(help="The device to score for: pc (the default) or mobile.")
    ] = None,
    target: Annotated[
        str | None, typer.Option(help="A name for the video that was watched. The default is its URL.")
    ] = None,
    probe: Annotated[
        str | None,
        typer.Option(help="A name for the machine that recorded the HAR. The default is this host's name."),
    ] = None,
    secret: SecretOption = None,
    db: StoreOption = DEFAULT_STORE,
    json: JsonOption = False,
) -> None:
    """Imports the files one by one, and prints what each gave. It exits with 2 if any was refused."""
    if not (files or sample):
        fail("name the files to import, or give --sample")
    hints = Hints(seconds=seconds, segment_s=segment_seconds, fps=fps, codec=codec, audio_kbps=audio_kbps)
    options = HarOptions(
        hints=check_hints(hints, aspect),
        manifests=load_manifests(manifest or ()),
        viewing=ViewingOptions(display, device, target, probe),
        secrets=secret or (),
    )
    model = load_model()
    if sample:
        restored = import_sample(db)
        if json:
            print_json(asdict(restored))
        else:
            print_sample(restored)
    any_refused = False
    for file in files or ():
        for outcome in import_file(file, db, options, model):
            _print_outcome(file, outcome, json=json)
            if isinstance(outcome, FileRefusal):
                any_refused = True
    if any_refused:
        raise typer.Exit(BAD_INPUT)


def _print_outcome(
    file: Path, outcome: RestoreCounts | HarNote | ImportedVisit | FileRefusal, *, json: bool
) -> None:
    match outcome:
        case FileRefusal():
            print_error(outcome.reason)
        case HarNote():
            print_note(f"{file}: {outcome.text}")
        case RestoreCounts() if json:
            print_json({"file": str(file)} | asdict(outcome))
        case RestoreCounts():
            print_restored(file, outcome)
        case ImportedVisit() if json:
            origin = {"file": str(file), "visit": outcome.number, "change": outcome.change}
            print_json(session_json(outcome.session) | origin)
        case ImportedVisit():
            print_visit(file, outcome)
