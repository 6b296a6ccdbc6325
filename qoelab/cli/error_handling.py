"""Turns the errors that a user can mend into one line and an exit status."""

import contextlib
from collections.abc import Iterator

from qoelab.cli.terminal import BAD_INPUT, FAILED, fail
from storage.errors import InputError, QoelabError, StoreAddressError


@contextlib.contextmanager
def reporting_errors() -> Iterator[None]:
    """Decorates every command. Any other exception is a bug, and keeps its traceback."""
    try:
        yield
    except BrokenPipeError:
        raise  # The reader closed the pipe, as `head` does. Typer then exits without a message.
    except OSError as error:
        fail(str(error), FAILED)
    except (InputError, StoreAddressError) as error:
        fail(str(error), BAD_INPUT)
    except QoelabError as error:
        fail(str(error), FAILED)
    except MemoryError:
        fail("there is not enough memory for this; try it on a part of the data", FAILED)
