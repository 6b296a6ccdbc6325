"""Imports a file of sessions: another tool's HAR, one of our exports, or a recording from a spool.

A HAR is a browser's log of requests. The spool is the folder in which a recording waits for the store.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from collector.daemon.ingest import import_spooled
from collector.har_import.importer import Change, read_recordings, store_recording
from collector.har_import.options import ViewingOptions
from scoring.p1203 import Model
from storage.errors import InputError
from storage.export.restore import RestoreCounts, is_export, restore
from storage.imported import Hints
from storage.session import Session
from storage.spool import is_spooled
from storage.store import Store


@dataclass(frozen=True)
class HarOptions:
    """Holds the options of an import that apply only to a HAR.

    Attributes:
        manifests: The text of each manifest that the HAR lacks, by its file.
        hints: Facts about the video, used where the HAR does not give them.
        secrets: Values that must not be stored.
    """

    manifests: Mapping[Path, str]
    hints: Hints
    viewing: ViewingOptions
    secrets: Sequence[str]

    def is_empty(self) -> bool:
        return not (
            self.manifests or self.secrets or self.hints != Hints() or self.viewing != ViewingOptions()
        )


@dataclass(frozen=True)
class ImportedVisit:
    """Holds the session of one visit to a video, which is the `number`th of `total` in its HAR."""

    session: Session
    change: Change
    number: int
    total: int


@dataclass(frozen=True)
class HarNote:
    """Holds a remark on a HAR for the user."""

    text: str


@dataclass(frozen=True)
class FileRefusal:
    """Says why a file cannot be imported."""

    reason: str


def import_file(
    file: Path, address: str, options: HarOptions, model: Model
) -> Iterator[RestoreCounts | HarNote | ImportedVisit | FileRefusal]:
    """Imports a file, and yields each outcome as it happens.

    An export or a spooled recording gives one `RestoreCounts`. A HAR gives its notes, and then its visits.
    A bad file gives a `FileRefusal` and no exception, so that the caller can go on to the next.
    """
    try:
        if is_export(file) or is_spooled(file):
            if not options.is_empty():
                raise InputError(f"{file} is imported as it is: only a HAR takes these options")
            yield restore(file, address) if is_export(file) else import_spooled(file, address, model)
            return
        recordings, notes = read_recordings(
            file, options.manifests, options.hints, options.viewing, options.secrets
        )
    except InputError as error:
        yield FileRefusal(str(error))
        return
    for note in notes:
        yield HarNote(note)
    for number, recording in enumerate(recordings, start=1):
        with Store(address, create=True) as store:
            session, change = store_recording(store, recording, options.viewing, model, options.secrets)
        yield ImportedVisit(session, change, number, total=len(recordings))
