"""Lets a command skip damaged rows of the store, list them, and then exit with a failure."""

import contextlib
from collections.abc import Iterator

from qoelab.cli.terminal import FAILED, fail, print_note
from storage.damage import collecting_damage

_MAX_ROWS_NAMED = 50


@contextlib.contextmanager
def reporting_damage() -> Iterator[None]:
    """Decorates a command that reads many rows. If any were skipped, it exits with 1 after the output."""
    with collecting_damage() as warnings:
        yield
    for warning in warnings[:_MAX_ROWS_NAMED]:
        print_note(f"qoelab: {warning}")
    if warnings:
        count = len(warnings)
        fail(f"damaged rows that were left out: {count:,}. `qoelab doctor` says how to mend them", FAILED)
