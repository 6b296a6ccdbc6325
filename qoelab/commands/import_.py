"""`qoelab import`: sessions from HARs, exports and spooled recordings."""

from pathlib import Path
from typing import Annotated

import typer

from qoelab.commands.inspect import ManifestOption, SegmentOption
from qoelab.options import DEFAULT_STORE, JsonOption, SecretOption, StoreOption
from qoelab.terminal import BAD_INPUT, err, fail, plain, print_json


def import_(
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="FILE...", help="HARs, .jsonl exports, or files from a spool."),
    ] = None,
    sample: Annotated[
        bool, typer.Option("--sample", help="Load the lab sessions that ship with qoelab.")
    ] = False,
    manifest: ManifestOption = None,
    seconds: Annotated[
        float | None,
        typer.Option(help="Wall time watched from the first frame; by default until the log ends."),
    ] = None,
    segment_seconds: SegmentOption = None,
    fps: Annotated[float | None, typer.Option(help="The frame rate, where nothing gives it.")] = None,
    aspect: Annotated[str | None, typer.Option(help="Such as 16:9, where nothing gives the width.")] = None,
    codec: Annotated[str | None, typer.Option(help="Such as h264, where nothing gives it.")] = None,
    audio_kbps: Annotated[
        float | None, typer.Option(help="The bitrate of sound in the video's segments.")
    ] = None,
    display: Annotated[
        str | None, typer.Option(help="The display that is scored; by default 1920x1080.")
    ] = None,
    device: Annotated[str | None, typer.Option(help="pc or mobile; by default pc.")] = None,
    target: Annotated[
        str | None, typer.Option(help="A name for what was watched; by default the URL.")
    ] = None,
    probe: Annotated[str | None, typer.Option(help="A name for where; by default this host's.")] = None,
    secret: SecretOption = None,
    db: StoreOption = DEFAULT_STORE,
    json: JsonOption = False,
) -> None:
    """Bring in an export, or a HAR with estimated stalls. A bad file is reported, and the others go on."""
    from dataclasses import asdict

    from collector.daemon.archive import import_spooled
    from collector.har_import.errors import HarError
    from collector.har_import.given import ViewingOptions, checked_hints, load_manifests
    from collector.har_import.importing import read_recordings, store_recording
    from collector.lab.sample import import_sample
    from qoelab.error_handling import reported
    from qoelab.views.imports import print_import, print_restored, print_sample
    from scoring.p1203 import load_model
    from storage.codec import session_json
    from storage.errors import InputError
    from storage.export.restore import is_export, restore
    from storage.imported import Hints
    from storage.spool import is_spooled
    from storage.store import Store

    if not (files or sample):
        fail("name the files to import, or give --sample")
    try:
        hints = checked_hints(Hints(seconds, segment_seconds, fps, None, codec, audio_kbps), aspect)
        manifests = load_manifests(manifest or ())
    except HarError as error:
        fail(str(error))
    viewing = ViewingOptions(display, device, target, probe)
    refused = False
    with reported():
        model = load_model()
        if sample:
            loaded = import_sample(db)
            print_json(asdict(loaded)) if json else print_sample(loaded)
        for file in files or ():
            try:
                if is_export(file) or is_spooled(file):
                    if hints != Hints() or viewing != ViewingOptions() or manifests or secret:
                        raise InputError(f"{file} is imported as it is: only a HAR takes these options")
                    restored = restore(file, db) if is_export(file) else import_spooled(file, db, model)
                    print_json({"file": str(file)} | asdict(restored)) if json else print_restored(
                        file, restored
                    )
                    continue
                recordings, notes = read_recordings(file, manifests, hints, viewing, secret or ())
            except (HarError, InputError) as error:
                err.print(f"qoelab: {plain(str(error))}", style="red", soft_wrap=True)
                refused = True
                continue
            for note in notes:
                err.print(plain(f"{file}: {note}"), soft_wrap=True)
            for visit, recording in enumerate(recordings, 1):
                with Store(db, create=True) as store:
                    session, change = store_recording(store, recording, viewing, model, secret or ())
                if json:
                    print_json(session_json(session) | {"file": str(file), "visit": visit, "change": change})
                else:
                    name = f"{file}, visit {visit}" if len(recordings) > 1 else str(file)
                    print_import(name, session, change)
    if refused:
        raise typer.Exit(BAD_INPUT)
