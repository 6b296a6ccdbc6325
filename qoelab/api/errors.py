"""Turns the operating system's errors into ours, so that `except QoelabError` catches them too."""

import contextlib
import errno
from collections.abc import Iterator

from storage.errors import InputError, QoelabError

_BAD_PATH_ERRNOS = {
    errno.EACCES,
    errno.EEXIST,
    errno.EISDIR,
    errno.ELOOP,
    errno.ENAMETOOLONG,
    errno.ENOENT,
    errno.ENOTDIR,
    errno.EROFS,
}


class PathError(InputError, OSError):
    """A path cannot be used: it is missing, forbidden or malformed."""


class OperatingSystemError(QoelabError, OSError):
    """The operating system failed for another reason, such as a full disk."""


@contextlib.contextmanager
def converting_os_errors() -> Iterator[None]:
    """Decorates a public function, so that it re-raises an OSError as a QoelabError with the same message."""
    try:
        yield
    except (QoelabError, BrokenPipeError):  # The command line ends quietly on a broken pipe.
        raise
    except OSError as error:
        if error.errno in _BAD_PATH_ERRNOS:
            raise PathError(str(error)) from error
        raise OperatingSystemError(str(error)) from error
