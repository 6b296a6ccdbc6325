"""Records as JSON or JSON Lines, flat or split into `metadata` and `relationship`."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

from pydantic import ValidationError

from storage.errors import InputError
from storage.files.json_size import check_values, count_values
from storage.files.reading import ENCODING, explained, read_bytes
from storage.files.validation import first_fault
from storage.literature.record import Record

MAX_BYTES = 100_000_000
MAX_JSON_VALUES = 5_000_000
MAX_RECORDS = 50_000
_RELATIONSHIP = (
    *("data_type", "qos_parameter", "qos_parameter_definition", "qoe_parameter", "qoe_parameter_definition"),
    *("relationship", "description", "source", "symbols", "ranges", "quote"),
)
_SPACE = re.compile(r"\s*")


def read_records(file: Path) -> tuple[list[Record], list[str]]:
    """The valid records, and what is wrong with each of the others."""
    records: dict[str, Record] = {}
    faults = []
    for number, item in enumerate(_items(file), start=1):
        try:
            record = _record(item)
            if records.setdefault(record.id, record) != record:
                raise InputError(f"an earlier record has the id {record.id} too")
        except InputError as error:
            faults.append(f"{file}, record {number}: {error}")
    return list(records.values()), faults


def write_records(records: Sequence[Record], output: IO[bytes], *, lines: bool, split: bool) -> None:
    documents = [_split(record) if split else record.model_dump(mode="json") for record in records]
    for document in documents if lines else [documents]:
        output.write(json.dumps(document, indent=None if lines else 2, ensure_ascii=False).encode() + b"\n")


def _split(record: Record) -> dict[str, Any]:
    metadata = record.model_dump(mode="json")
    return {"metadata": metadata, "relationship": {name: metadata.pop(name) for name in _RELATIONSHIP}}


def _items(file: Path) -> list[Any]:
    items = []
    for value in _values(file):
        if isinstance(value, dict) and "relationship" not in value and "qos_parameter" not in value:
            lists = [each for each in value.values() if isinstance(each, list)]
            # As `show --json` writes it, or such as {"records": [...]}.
            value = value.get("record") or (lists[0] if len(lists) == 1 else value)
        items += value if isinstance(value, list) else [value]
        if len(items) > MAX_RECORDS:
            raise InputError(f"{file} has over {MAX_RECORDS:,} records")
    if not items:
        raise InputError(f"{file} holds no records")
    return items


def _values(file: Path) -> Iterator[Any]:
    """A JSON file has one, and JSON Lines many."""
    decoder = json.JSONDecoder(parse_constant=lambda name: None)  # pandas writes a gap as NaN
    with explained(file):
        text = read_bytes(file, MAX_BYTES, unpack=True).decode(ENCODING)
        check_values(count_values(text), MAX_JSON_VALUES)
        at = 0
        while (space := _SPACE.match(text, at)) and space.end() < len(text):
            try:
                value, at = decoder.raw_decode(text, space.end())
            except json.JSONDecodeError as error:
                raise ValueError(f"it is not whole JSON: {error}") from None
            yield value


def _record(item: Any) -> Record:
    if not isinstance(item, dict):
        raise InputError("it is not a JSON object")
    if isinstance(item.get("relationship"), dict):
        parts = [item.pop("relationship"), item.pop("metadata", {})]
        for name, value in (pair for part in parts if isinstance(part, dict) for pair in part.items()):
            if item.setdefault(name, value) != value:
                raise InputError(f"it gives {name} twice")
    if item.get("id") is None:  # the authors' program only numbers the records of each paper
        item["id"] = hashlib.sha256(json.dumps(item, sort_keys=True).encode()).hexdigest()[:12]
    try:
        return Record.model_validate_json(json.dumps(item))
    except ValidationError as error:
        raise InputError(first_fault(error)) from None
