"""Takes a HAR apart while reading it, so that only one entry's body is in memory at a time."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import ijson

from collector.har_import.errors import HarError
from collector.media.manifests.reader import decode, describe_other
from storage.files.reading import as_text

MAX_BYTES = 1_000_000_000
MAX_ENTRIES = 100_000
MAX_DEPTH = 500
MAX_VALUES = 2_000_000

# The parser scans a string anew with each block that it spans, so blocks must be as long as bodies.
_BLOCK = 4_000_000
_CUT_SHORT = "the JSON is cut short: the file was not saved or copied to its end"
# Browsers write half a surrogate pair where they cut a text short, and the parser fails on the second half.
_LONE_SURROGATE = re.compile(r"\\u(?<!\\u[dD][89abAB]..\\u)[dD][c-fC-F]")
_NESTING = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}

Event = tuple[str, Any]


def log_members(path: Path) -> Iterator[tuple[str, Any]]:
    """Each member of the HAR's `log` with its name. `entries` comes as an `entry` at a time."""
    events = _events(path)
    next(events)
    has_entries = False
    for name, first in _members(events):
        if name != "log" or first[0] != "start_map":
            _value(first, events)
            continue
        for member, start in _members(events):
            if member == "entries" and start[0] == "start_array":
                has_entries = True
                yield from (("entry", entry) for entry in _entries(events))
            else:
                yield member, _value(start, events)
    next(events, None)  # so that the parser sees whatever follows the document
    if not has_entries:
        raise HarError("it is JSON, but not a HAR: it has no list log.entries")


def _members(events: Iterator[Event]) -> Iterator[tuple[str, Event]]:
    while (event := next(events))[0] != "end_map":
        yield event[1], next(events)


def _entries(events: Iterator[Event]) -> Iterator[Any]:
    for _ in range(MAX_ENTRIES + 1):
        if (event := next(events))[0] == "end_array":
            return
        yield _value(event, events)
    raise HarError(f"it has more than the limit of {MAX_ENTRIES:,} entries")


def _value(event: Event, events: Iterator[Event]) -> Any:
    builder, depth = ijson.ObjectBuilder(), 0
    for _ in range(MAX_VALUES):
        builder.event(*event)
        depth += _NESTING.get(event[0], 0)
        if not depth:
            value = builder.value
            vars(builder).clear()  # it refers to itself, and would keep the body until a collection
            return value
        if depth > MAX_DEPTH:
            raise HarError(f"it is nested deeper than the limit of {MAX_DEPTH} levels")
        event = next(events)
    raise HarError(f"a part of it has more than the limit of {MAX_VALUES:,} values")


def _events(path: Path) -> Iterator[Event]:
    with path.open("rb") as file:
        _check_size_and_ends(file)
        events = ijson.sendable_list()
        parser = ijson.basic_parse_coro(events)
        # Exporters copy bodies in as they came, and one stray byte there must not lose the whole log.
        with as_text(file, errors="replace") as text:
            try:
                while block := text.read(_BLOCK):
                    parser.send(_LONE_SURROGATE.sub(r"\\ufd", block).encode())
                    yield from events
                    events.clear()
                parser.close()
            except (ijson.JSONError, ValueError, ArithmeticError) as error:
                # The lines after the first quote the file, which may hold secrets.
                cause = str(error).partition("\n")[0][:80]
                raise HarError(_CUT_SHORT if "EOF" in cause else f"the JSON is malformed: {cause}") from error
        yield from events


def _check_size_and_ends(file: io.BufferedReader) -> None:
    """Refuses at once what the size and both ends of the file show to be no use."""
    size = file.seek(0, io.SEEK_END)
    if size > MAX_BYTES:
        raise HarError(
            f"it has {size / 1e6:,.0f} MB, and the limit is {MAX_BYTES // 10**6:,} MB: "
            "export it without bodies"
        )
    file.seek(max(size - 4096, 0))
    tail = file.read().rstrip(b"\0 \t\r\n")
    file.seek(0)
    beginning = decode(file.read(4096))
    file.seek(0)
    if not beginning.lstrip().startswith("{"):
        raise HarError(describe_other(beginning))
    if tail and not tail.endswith(b"}"):
        raise HarError(f"{_CUT_SHORT}, or something follows its last brace")
