"""Turns the errors that a user can mend into one line and an exit status."""

import contextlib
from collections.abc import Iterator

from collector.errors import PlanError, ProbeError
from qoelab.terminal import FAILED, fail
from scoring.p1203 import ForestError
from storage.errors import InputError, StoreAddressError, StoreError


@contextlib.contextmanager
def reported() -> Iterator[None]:
    try:
        yield
    except (PlanError, ForestError, InputError, StoreAddressError) as error:
        fail(str(error))
    except BrokenPipeError:
        raise  # the reader has left, as `head` does, and Typer ends quietly
    except (ProbeError, StoreError, OSError) as error:
        fail(str(error), FAILED)
    except MemoryError:
        fail("there is not enough memory for this; try it on a part of the data", FAILED)
