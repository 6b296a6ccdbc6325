"""Reads P.1203 input documents from .json and .jsonl files."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from scoring.p1203 import DocumentError
from storage.files.lines import non_blank_lines
from storage.files.reading import NOT_UTF8, explain_errors, open_text, read_bytes

# The limit is per document. It is high because input for P.1203's Mode 3 lists a number for every macroblock.
MAX_BYTES = 100_000_000
LINE_SUFFIXES = (".jsonl", ".ndjson")


def read_documents(path: Path) -> Iterator[tuple[str, str | bytes]]:
    """Yields each document's source (file, or file:line) and its JSON, one at a time.

    A .json file stays bytes, which `json.loads` takes in UTF-8, UTF-16 and UTF-32.

    Raises:
        InputError: The file as a whole cannot be read. The message names it.
    """
    name = os.fsencode(path).decode(errors="replace")
    has_document = False
    with explain_errors(name, DocumentError):
        if path.suffix.lower() in LINE_SUFFIXES:
            with open_text(path, None) as source:
                for number, line in non_blank_lines(source, MAX_BYTES):
                    has_document = True
                    yield f"{name}:{number}", line.rstrip()
        else:
            data = read_bytes(path, MAX_BYTES)
            if data.strip():
                has_document = True
                yield name, data
    if not has_document:
        raise DocumentError(f"{name}: the file is empty")


def parse_json(document: str | bytes) -> Any:
    """Parses one document's JSON, or raises an InputError that says where it is wrong."""
    try:
        return json.loads(document)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}" if "\n" in error.doc else f"column {error.colno}"
        hint = "; several inputs go in a .jsonl file, one a line" if error.msg == "Extra data" else ""
        raise DocumentError(f"not valid JSON at {place}: {error.msg.removesuffix(' at')}{hint}") from None
    except UnicodeDecodeError:
        raise DocumentError(NOT_UTF8) from None
    except RecursionError:
        raise DocumentError("the JSON is nested too deeply") from None
    except ValueError:
        raise DocumentError("a number has thousands of digits") from None
