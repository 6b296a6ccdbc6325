"""`qoelab literature queue`, `edit`, `accept` and `reject`."""

from pathlib import Path
from typing import Annotated

import typer

from qoelab.commands.literature.options import IdArgument
from qoelab.options import DEFAULT_STORE, JsonOption, StoreOption
from qoelab.terminal import fail, print_json, say

IdsArgument = Annotated[list[str], typer.Argument(metavar="ID...", help="Records' ids, or their starts.")]


def queue(
    rejected: Annotated[bool, typer.Option("--rejected", help="The rejected ones instead.")] = False,
    db: StoreOption = DEFAULT_STORE,
    json: JsonOption = False,
) -> None:
    """List the records that wait for a person."""
    from modeling.literature.collection import all_entries
    from qoelab.error_handling import reported
    from qoelab.views.literature.records import print_queue

    with reported():
        found = [e for e in all_entries(db).values() if e.status == ("rejected" if rejected else "pending")]
        print_json([entry.model_dump(mode="json") for entry in found]) if json else print_queue(found)


def edit(
    id_: IdArgument,
    file: Annotated[
        Path | None, typer.Argument(help="The record as it should be; else $EDITOR opens it.")
    ] = None,
    db: StoreOption = DEFAULT_STORE,
) -> None:
    """Change a record. An extracted one then waits for `accept`."""
    from modeling.literature.collection import all_entries, find
    from modeling.literature.extraction import queue
    from qoelab.editor import edited
    from qoelab.error_handling import reported
    from storage.literature.files import read_records

    with reported():
        entry = find(all_entries(db), id_)
        draft = file or edited(entry.record.model_dump_json(indent=2) + "\n", ".json")
        records, faults = read_records(draft)
        if faults or [record.id for record in records] != [entry.record.id]:
            fail(faults[0] if faults else f"{draft} must hold one record, with the id {entry.record.id}")
        if records[0] != entry.record:
            entry = queue.edit(db, entry, records[0])
        if not file:
            draft.unlink()
        found = queue.problems(db, entry)
    say(
        f"{entry.record.id} is {entry.status}."
        + f" It fails the check against its paper: {'; '.join(found)}." * bool(found)
    )


def accept(ids: IdsArgument, db: StoreOption = DEFAULT_STORE) -> None:
    """Accept records, if they pass the check against their papers."""
    from modeling.literature.extraction import queue
    from qoelab.error_handling import reported

    with reported():
        say(*(f"Accepted {entry.record.id}." for entry in queue.accept(db, ids)))


def reject(ids: IdsArgument, db: StoreOption = DEFAULT_STORE) -> None:
    """Take records out of use. They are kept, and `accept` brings them back."""
    from modeling.literature.extraction import queue
    from qoelab.error_handling import reported

    with reported():
        say(*(f"Rejected {entry.record.id}." for entry in queue.reject(db, ids)))
