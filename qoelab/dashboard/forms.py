"""Keeps what was typed into a form, with a plain message for each field that was not understood."""

import contextlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from qoelab.wording.keywords import with_field_names
from storage.errors import InputError

# The key in `Form.errors` for a message that is about no single field.
WHOLE_FORM = ""


def with_labels(message: str, labels: Mapping[str, str]) -> str:
    """Rewords a message for a page: each Python keyword in `labels` becomes its field's label, in quotes."""
    return with_field_names(message, {name: f"“{label}”" for name, label in labels.items()})


def as_sentence(message: str) -> str:
    """Returns an error's message with a capital letter and a full stop."""
    return message[:1].upper() + message[1:] + ("" if message.endswith(".") else ".")


class Form:
    """A submitted form.

    Args:
        parameters: The query string's pairs. A browser sends the empty fields too, and those are dropped.
        labels: The label of each field, by its name.
        carried: The parameters that are no fields, but are allowed. Any other is an error.

    Attributes:
        texts: What each filled field shows.
        carried: The values of the carried parameters.
        errors: A sentence for each field that is wrong.
    """

    def __init__(
        self, parameters: Iterable[tuple[str, str]], labels: Mapping[str, str], carried: Iterable[str] = ()
    ) -> None:
        self.labels = labels
        filled: defaultdict[str, list[str]] = defaultdict(list)
        for name, text in parameters:
            if text.strip():
                filled[name].append(text)
        self.texts = {name: filled.pop(name) for name in labels if name in filled}
        self.carried = {name: filled.pop(name) for name in carried if name in filled}
        self.errors: dict[str, str] = {}
        if filled:
            self.errors[WHOLE_FORM] = f"This page has no field called {next(iter(filled))!r}."

    def text(self, name: str) -> str:
        """Returns the text of a field that takes one value. It is empty if the field is."""
        return self.texts.get(name, [""])[-1].strip()

    @contextlib.contextmanager
    def checking(self, name: str) -> Iterator[None]:
        """Turns an InputError in the block into the message for that field."""
        try:
            yield
        except InputError as error:
            self.errors.setdefault(name, as_sentence(with_labels(str(error), self.labels)))
