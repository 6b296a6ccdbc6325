"""The error that importing raises."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from collector.media.manifests.model import ManifestError
from storage.errors import InputError
from storage.redaction.texts import redact_text


class HarError(InputError):
    """A file or an option cannot be used as given."""


@contextlib.contextmanager
def reading(path: Path) -> Iterator[None]:
    """Names the file in whatever goes wrong with it."""
    try:
        yield
    except (HarError, ManifestError) as error:
        raise HarError(f"{path}: {redact_text(str(error))}") from error
    except OSError as error:
        raise HarError(f"{path}: {error.strerror}") from error
