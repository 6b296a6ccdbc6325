"""`qoelab literature import`, `export` and `build`."""

from pathlib import Path
from typing import Annotated

import typer

from qoelab.commands.literature.options import Group, with_search
from qoelab.extras import require
from qoelab.learning_options import (
    DataOption,
    ProbeOption,
    ScaleOption,
    SeedOption,
    TargetOption,
    scale_bounds,
)
from qoelab.options import DEFAULT_STORE, ForceOption, JsonOption, StoreOption
from qoelab.terminal import BAD_INPUT, err, fail, plain, print_json, say

_MOST_FAULTS = 10


def import_(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="JSON or JSON Lines, flat or split.")
    ],
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace records that have the same ids.")
    ] = False,
    db: StoreOption = DEFAULT_STORE,
    json: JsonOption = False,
) -> None:
    """Load records, such as the paper's own. A bad one is reported, and the others go in."""
    from dataclasses import asdict

    from modeling.literature.collection import Added, add
    from qoelab.error_handling import reported
    from storage.errors import InputError
    from storage.literature.files import read_records

    refused = False
    with reported():
        for file in files:
            try:
                records, faults = read_records(file)
            except InputError as error:
                records, faults = [], [str(error)]
            result = add(db, records, replace=replace) if records else Added()
            mend = "`edit` changes an extracted one" if replace else "--replace replaces it"
            faults += [f"{file}: another record has the id {id_}; {mend}" for id_ in result.differing]
            for fault in faults[:_MOST_FAULTS] + [f"and {len(faults) - _MOST_FAULTS:,} more"] * (
                len(faults) > _MOST_FAULTS
            ):
                err.print(f"qoelab: {plain(fault)}", style="red", soft_wrap=True)
            if json:
                print_json({"file": str(file)} | asdict(result) | {"faults": faults})
            elif records:
                say(
                    f"{file}: {result.added:,} added, {result.replaced:,} replaced,"
                    f" {result.already_there:,} already there, {len(faults):,} refused"
                )
            refused |= bool(faults)
    if refused:
        raise typer.Exit(BAD_INPUT)


@with_search
def export(
    asked: Group,
    file: Annotated[Path, typer.Argument(metavar="FILE", help=".json or .jsonl; - is JSON Lines on stdout.")],
    split: Annotated[bool, typer.Option("--split", help="Each as `metadata` and `relationship`.")] = False,
    force: ForceOption = False,
    db: StoreOption = DEFAULT_STORE,
) -> None:
    """Write the accepted records, the starter set included."""
    from modeling.literature.collection import accepted
    from modeling.literature.search import matching
    from qoelab.error_handling import reported
    from qoelab.views.literature.records import counted
    from storage.export.files import STDOUT, format_by_name, writing
    from storage.literature.files import write_records

    lines = file == STDOUT or format_by_name(file) == "jsonl"
    if not lines and not file.name.lower().endswith((".json", ".json.gz")):
        fail("end the file's name in .json or .jsonl")
    with reported():
        records = matching(accepted(db), asked)
        with writing(file, overwrite=force, store_name=db) as output:
            write_records(records, output, lines=lines, split=split)
    err.print(
        plain(f"Wrote {counted(len(records), 'record')} to {'stdout' if file == STDOUT else file}."),
        soft_wrap=True,
    )


def build(
    data: DataOption = None,
    qos: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Each QoS parameter to take.")
    ] = None,
    points: Annotated[int, typer.Option(min=3, max=1000, help="The most sessions in one record.")] = 8,
    target: TargetOption = None,
    scale: ScaleOption = None,
    probe: ProbeOption = None,
    seed: SeedOption = 42,
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace an earlier build from the same data.")
    ] = False,
    db: StoreOption = DEFAULT_STORE,
    json: JsonOption = False,
) -> None:
    """Make records from measurements: the store's sessions, or a set of ratings."""
    require("modeling")
    from modeling.data.dataset import Scale
    from modeling.data.load import load_or_stored
    from modeling.data.table import Choices
    from modeling.literature import measured
    from modeling.literature.collection import add_built
    from qoelab.error_handling import reported
    from qoelab.views.literature.records import counted

    with reported():
        bounds = scale_bounds(scale)
        choices = Choices(target, scale=Scale(*bounds) if bounds else None)
        dataset = load_or_stored(data, db, probe or (), choices)
        records, notes = measured.build(dataset, qos or (), points=points, seed=seed)
        add_built(db, records, replace=replace)
    for note in notes:
        err.print(plain(note), soft_wrap=True)
    count, first = sum(len(record.history_log) for record in records), records[0]
    if json:
        print_json({"ids": [record.id for record in records], "points": count})
    else:
        say(
            f"Stored {counted(len(records), 'record')} from {first.id} on,"
            f" with {count:,} points of {', '.join(first.parameters)}."
        )
