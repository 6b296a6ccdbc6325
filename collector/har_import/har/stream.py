"""Parses a HAR's JSON while reading it, so that only one entry's body is in memory at a time."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import ijson

from collector.har_import.errors import HarError
from collector.media.manifests.reader import decode_text, describe_non_manifest
from storage.files.reading import as_text

MAX_BYTES = 1_000_000_000
MAX_ENTRIES = 100_000
MAX_DEPTH = 500
MAX_VALUES = 2_000_000

# The parser scans a string anew with each block that it spans, so blocks must be as long as bodies.
_BLOCK_CHARACTERS = 4_000_000
_SNIFF_BYTES = 4096
_CUT_SHORT = "the JSON is cut short: the file was not saved or copied to its end"
# Browsers write half a surrogate pair where they cut a text short, and the parser fails on a lone second
# half. This matches the first two hex digits of that half's escape. `_parse_events` replaces them with "fd",
# which makes it an ordinary character.
_LONE_SURROGATE = re.compile(r"\\u(?<!\\u[dD][89abAB]..\\u)[dD][c-fC-F]")
_DEPTH_CHANGES = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}

# ijson gives each event as its type and value, such as ("map_key", "log") or ("start_array", None).
_JsonEvent = tuple[str, Any]


def log_members(path: Path) -> Iterator[tuple[str, Any]]:
    """Yields the key and the value of each member of the HAR's `log`.

    The list `entries` is not built: each of its items comes by itself, under the key "entry".

    Raises:
        HarError: The file is no HAR, or is over one of the limits.
    """
    events = _parse_events(path)
    next(events)  # the document's opening brace
    has_entries = False
    for key, first_event in _object_members(events):
        if key != "log" or first_event[0] != "start_map":
            _build_value(first_event, events)  # only to get past it
            continue
        for log_key, member_event in _object_members(events):
            if log_key == "entries" and member_event[0] == "start_array":
                has_entries = True
                yield from (("entry", entry) for entry in _build_entries(events))
            else:
                yield log_key, _build_value(member_event, events)
    next(events, None)  # runs the parser to the end, so that it raises if anything follows the document
    if not has_entries:
        raise HarError("it is JSON, but not a HAR: it has no list log.entries")


def _object_members(events: Iterator[_JsonEvent]) -> Iterator[tuple[str, _JsonEvent]]:
    """Yields each key of the current object with its value's first event.

    The caller must consume the value's remaining events before it takes the next key.
    """
    while True:
        event_type, key = next(events)
        if event_type == "end_map":
            return
        yield key, next(events)


def _build_entries(events: Iterator[_JsonEvent]) -> Iterator[Any]:
    for _ in range(MAX_ENTRIES + 1):
        event = next(events)
        if event[0] == "end_array":
            return
        yield _build_value(event, events)
    raise HarError(f"it has more than the limit of {MAX_ENTRIES:,} entries")


def _build_value(event: _JsonEvent, events: Iterator[_JsonEvent]) -> Any:
    """Returns the JSON value that begins with `event`, and consumes the rest of its events."""
    builder = ijson.ObjectBuilder()
    depth = 0
    for _ in range(MAX_VALUES):
        builder.event(*event)
        depth += _DEPTH_CHANGES.get(event[0], 0)
        if depth == 0:
            value = builder.value
            vars(builder).clear()  # breaks a reference cycle that would keep the body in memory
            return value
        if depth > MAX_DEPTH:
            raise HarError(f"it is nested deeper than the limit of {MAX_DEPTH} levels")
        event = next(events)
    raise HarError(f"a part of it has more than the limit of {MAX_VALUES:,} values")


def _parse_events(path: Path) -> Iterator[_JsonEvent]:
    with path.open("rb") as file:
        _check_size_and_ends(file)
        events = ijson.sendable_list()
        parser = ijson.basic_parse_coro(events)
        # Exporters copy bodies in as they came, and one stray byte there must not lose the whole log.
        with as_text(file, errors="replace") as text:
            try:
                while block := text.read(_BLOCK_CHARACTERS):
                    parser.send(_LONE_SURROGATE.sub(r"\\ufd", block).encode())
                    yield from events
                    events.clear()
                parser.close()
            except (ijson.JSONError, ValueError, ArithmeticError) as error:
                raise HarError(_describe_json_error(error)) from error
        yield from events


def _describe_json_error(error: Exception) -> str:
    cause = str(error).partition("\n")[0][:80]  # the other lines quote the file, which may hold secrets
    if "EOF" in cause:  # ijson has no type of its own for this
        return _CUT_SHORT
    return f"the JSON is malformed: {cause}"


def _check_size_and_ends(file: io.BufferedReader) -> None:
    """Refuses at once a file that is too large, or does not begin and end as a JSON object does."""
    size = file.seek(0, io.SEEK_END)
    if size > MAX_BYTES:
        raise HarError(
            f"it has {size / 1e6:,.0f} MB, and the limit is {MAX_BYTES // 10**6:,} MB: "
            "export it without bodies"
        )
    file.seek(max(size - _SNIFF_BYTES, 0))
    ending = file.read().rstrip(b"\0 \t\r\n")
    file.seek(0)
    beginning = decode_text(file.read(_SNIFF_BYTES))
    file.seek(0)
    if not beginning.lstrip().startswith("{"):
        raise HarError(describe_non_manifest(beginning))
    if ending and not ending.endswith(b"}"):
        raise HarError(f"{_CUT_SHORT}, or something follows its last brace")
