"""The error that importing raises."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from collector.manifests.model import ManifestError
from storage.redaction.texts import redact_text


class InputError(ValueError):
    """A file or an option cannot be used as given."""


@contextlib.contextmanager
def reading(path: Path) -> Iterator[None]:
    """Names the file in whatever goes wrong with it."""
    try:
        yield
    except (InputError, ManifestError) as error:
        raise InputError(f"{path}: {redact_text(str(error))}") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
