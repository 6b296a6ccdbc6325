"""`qoelab literature search`, `show`, `solve` and `overview`."""

from pathlib import Path
from typing import Annotated

import typer

from qoelab.commands.literature.options import Group, IdArgument, with_search
from qoelab.extras import require
from qoelab.options import DEFAULT_STORE, ForceOption, JsonOption, StoreOption
from qoelab.terminal import FAILED, err, fail, plain, print_json, say


@with_search
def search(asked: Group, db: StoreOption = DEFAULT_STORE, json: JsonOption = False) -> None:
    """List the starter set's records and the store's."""
    from modeling.literature.collection import accepted
    from modeling.literature.search import matching
    from qoelab.error_handling import reported
    from qoelab.views.literature.records import print_records

    with reported():
        records = matching(accepted(db), asked)
        print_json([each.model_dump(mode="json") for each in records]) if json else print_records(records)


def show(id_: IdArgument, db: StoreOption = DEFAULT_STORE, json: JsonOption = False) -> None:
    """One record, with its source, its range of validity and its reviews."""
    from modeling.literature.collection import all_entries, find
    from modeling.literature.extraction.queue import problems
    from qoelab.error_handling import reported
    from qoelab.views.literature.records import print_entry

    with reported():
        entry = find(all_entries(db), id_)
        found = problems(db, entry)
        print_json(entry.model_dump(mode="json") | {"problems": found}) if json else print_entry(entry, found)


def solve(
    id_: IdArgument,
    values: Annotated[list[str], typer.Argument(metavar="NAME=NUMBER...", help="Such as stall_count=2.")],
    db: StoreOption = DEFAULT_STORE,
    json: JsonOption = False,
) -> None:
    """The QoE that a record gives for its QoS; or, with the QoE given, the QoS that reaches it."""
    from modeling.literature import solving
    from modeling.literature.collection import all_entries, find
    from modeling.literature.curve import UnknownError
    from qoelab.error_handling import reported
    from qoelab.views.literature.predictions import prediction_lines
    from storage.literature.record import as_number

    figures = {}
    for name, _, text in (value.partition("=") for value in values):
        if (number := as_number(text.strip())) is None or name in figures:
            fail(f"give each parameter once, as NAME=NUMBER with a decimal point, not {name}={text}")
        figures[name] = number
    with reported():
        entry = find(all_entries(db), id_)
        try:
            if entry.status != "accepted":
                raise UnknownError(f"it is {entry.status}")
            found = solving.solve(entry.record, figures)
        except UnknownError as error:
            fail(f"{entry.record.id} gives no answer: {error}", FAILED)
    print_json(found) if json else say(*prediction_lines(found))


@with_search
def overview(
    asked: Group,
    out: Annotated[Path | None, typer.Option(help="Also draw it, as .png, .svg or .pdf.")] = None,
    force: ForceOption = False,
    db: StoreOption = DEFAULT_STORE,
    json: JsonOption = False,
) -> None:
    """Count the records by protocol, network, device, video, year, venue and parameter."""
    from modeling.literature import search
    from modeling.literature.collection import accepted
    from qoelab.error_handling import reported
    from qoelab.views.literature.records import print_overview
    from storage.export.files import writing

    with reported():
        found = search.overview(search.matching(accepted(db), asked))
        if out:
            require("modeling")
            from modeling.literature.figure import FORMATS, draw

            if (form := out.suffix.lower()[1:]) not in FORMATS:
                fail(f"end the figure's name in one of .{', .'.join(FORMATS)}")
            with writing(out, overwrite=force, store_name=db, private=False) as output:
                draw(found, output, form)
            err.print(plain(f"Wrote {out}."), soft_wrap=True)
        (print_json if json else print_overview)(found)
