"""Finds the name that a user meant."""

from collections.abc import Iterable

from storage.errors import InputError
from storage.tables.reader import column_name


def find_name(typed: str, names: Iterable[str], what: str) -> str:
    """Letter case, spaces and punctuation make no difference, and a start that fits only one will do."""

    def letters(text: str) -> str:
        return column_name(text).replace("_", "")

    known = {letters(name): name for name in names}
    found = [name for key, name in known.items() if letters(typed) and key.startswith(letters(typed))]
    if letters(typed) not in known and len(found) != 1:
        raise InputError(f"the {what} is one of {', '.join(known.values())}, not {typed!r}")
    return known.get(letters(typed)) or found[0]
