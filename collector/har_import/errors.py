"""Defines the error that an import raises, and puts the file's name into its message."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from collector.media.manifests.model import ManifestError
from storage.errors import InputError
from storage.redaction.texts import redact_text


class HarError(InputError):
    """A HAR, a manifest or an option of the import cannot be used as given."""


@contextlib.contextmanager
def errors_naming(file: Path) -> Iterator[None]:
    """Turns any failure to read `file` into a HarError that names it, and that quotes no secret."""
    try:
        yield
    except (HarError, ManifestError) as error:
        raise HarError(f"{file}: {redact_text(str(error))}") from error
    except OSError as error:
        raise HarError(f"{file}: {error.strerror}") from error
