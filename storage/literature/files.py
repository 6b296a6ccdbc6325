"""Reads and writes literature records as JSON or JSON Lines.

A record is one published relationship between QoS and QoE. In a file it is either one flat object, or split
into the two objects `metadata` and `relationship`.
"""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

from pydantic import ValidationError

from storage.errors import InputError
from storage.files.reading import ENCODING, check_values, count_values, explain_errors, read_bytes
from storage.files.validation import describe_first_error
from storage.literature.record import Record

MAX_BYTES = 100_000_000
MAX_JSON_VALUES = 5_000_000
MAX_RECORDS = 50_000
# The fields that a split record has under `relationship`. All others are under `metadata`.
_RELATIONSHIP_FIELDS = (
    "data_type",
    "qos_parameter",
    "qos_parameter_definition",
    "qoe_parameter",
    "qoe_parameter_definition",
    "relationship",
    "description",
    "source",
    "symbols",
    "ranges",
    "quote",
)
_NOT_SPACE = re.compile(r"\S")


def read_records(file: Path) -> tuple[list[Record], list[str]]:
    """Returns a file's valid records, and a sentence on what is wrong with each of the others."""
    records: dict[str, Record] = {}
    problems = []
    for number, item in enumerate(_read_items(file), start=1):
        try:
            record = _parse_record(item)
            if records.setdefault(record.id, record) != record:
                raise InputError(f"an earlier record has the id {record.id} too")
        except InputError as error:
            problems.append(f"{file}, record {number}: {error}")
    return list(records.values()), problems


def write_records(records: Sequence[Record], output: IO[bytes], *, lines: bool, split: bool) -> None:
    """Writes the records as JSON Lines or as one JSON array, each either split or flat."""
    documents = [_split(record) if split else record.model_dump(mode="json") for record in records]
    if lines:
        for document in documents:
            output.write(json.dumps(document, ensure_ascii=False).encode() + b"\n")
    else:
        output.write(json.dumps(documents, indent=2, ensure_ascii=False).encode() + b"\n")


def _split(record: Record) -> dict[str, Any]:
    metadata = record.model_dump(mode="json")
    relationship = {name: metadata.pop(name) for name in _RELATIONSHIP_FIELDS}
    return {"metadata": metadata, "relationship": relationship}


def _read_items(file: Path) -> list[Any]:
    """Returns the JSON values in the file that should each be a record."""
    items = []
    for value in map(_unwrap, _json_values(file)):
        items += value if isinstance(value, list) else [value]
        if len(items) > MAX_RECORDS:
            raise InputError(f"{file} has over {MAX_RECORDS:,} records")
    if not items:
        raise InputError(f"{file} holds no records")
    return items


def _unwrap(value: Any) -> Any:
    """Takes the records out of {"record": ...}, as `show --json` writes it, or of {"any name": [...]}."""
    if not isinstance(value, dict) or "relationship" in value or "qos_parameter" in value:
        return value
    if value.get("record"):
        return value["record"]
    lists = [member for member in value.values() if isinstance(member, list)]
    return lists[0] if len(lists) == 1 else value


def _json_values(file: Path) -> Iterator[Any]:
    """Yields the file's top-level values. A JSON file has one, and JSON Lines has many."""
    decoder = json.JSONDecoder(parse_constant=lambda name: None)  # pandas writes a missing value as NaN.
    with explain_errors(file):
        text = read_bytes(file, MAX_BYTES, unpack=True).decode(ENCODING)
        check_values(count_values(text), MAX_JSON_VALUES)
        position = 0
        while next_value := _NOT_SPACE.search(text, position):
            try:
                value, position = decoder.raw_decode(text, next_value.start())
            except json.JSONDecodeError as error:
                raise ValueError(f"it is not whole JSON: {error}") from None
            yield value


def _parse_record(item: Any) -> Record:
    if not isinstance(item, dict):
        raise InputError("it is not a JSON object")
    if isinstance(item.get("relationship"), dict):
        _flatten(item)
    # Records from the program of Yu et al. (arXiv:2604.08703) have no id, so a digest of the record is used.
    if item.get("id") is None:
        item["id"] = hashlib.sha256(json.dumps(item, sort_keys=True).encode()).hexdigest()[:12]
    try:
        return Record.model_validate_json(json.dumps(item))
    except ValidationError as error:
        raise InputError(describe_first_error(error)) from None


def _flatten(item: dict[str, Any]) -> None:
    """Moves the fields of a split record up to its top level."""
    for part in (item.pop("relationship"), item.pop("metadata", {})):
        if not isinstance(part, dict):
            continue
        for name, value in part.items():
            if item.setdefault(name, value) != value:
                raise InputError(f"it gives {name} twice")
