"""Reads documents from .json and .jsonl files."""

import io
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from scoring.p1203.session import InputError

MAX_CHARACTERS = 100_000_000  # per document; Mode 3 lists a number for every macroblock
LINE_SUFFIXES = (".jsonl", ".ndjson")


def read_texts(path: Path) -> Iterator[tuple[str, str]]:
    """Each document's source (file, or file:line) and text, one at a time.

    A fault of the whole file raises InputError, which names the file.
    """
    name = os.fsencode(path).decode(errors="replace")
    found = False
    try:
        # The encoding is found as json.loads finds it for bytes, which cannot read line by line.
        with path.open("rb") as raw, io.TextIOWrapper(raw, json.detect_encoding(raw.peek(4)[:4])) as file:
            by_line = path.suffix.lower() in LINE_SUFFIXES
            read = file.readline if by_line else file.read
            for number, text in enumerate(iter(lambda: read(MAX_CHARACTERS + 1), ""), start=1):
                source = f"{name}:{number}" if by_line else name
                if len(text) > MAX_CHARACTERS:
                    raise InputError(f"{source}: an input may have at most {MAX_CHARACTERS:,} characters")
                if not text.isspace():
                    found = True
                    yield source, text
    except OSError as error:
        raise InputError(f"{name}: cannot read it: {error.strerror}") from None
    except UnicodeError:
        raise InputError(f"{name}: not Unicode text; save it as UTF-8") from None
    if not found:
        raise InputError(f"{name}: the file is empty")


def parse(text: str) -> Any:
    text = text.rstrip()
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}" if "\n" in text else f"column {error.colno}"
        hint = "; several inputs go in a .jsonl file, one a line" if error.msg == "Extra data" else ""
        raise InputError(f"not valid JSON at {place}: {error.msg.removesuffix(' at')}{hint}") from None
    except RecursionError:
        raise InputError("the JSON is nested too deeply") from None
    except ValueError:
        raise InputError("a number has thousands of digits") from None
