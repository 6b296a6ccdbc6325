"""Lets a command go on past damaged rows of the store, name them, and say so in its exit status."""

import contextlib
from collections.abc import Iterator

from qoelab.cli.terminal import FAILED, fail, print_note
from storage.damage import collecting_damage

_MAX_ROWS_NAMED = 50


@contextlib.contextmanager
def reporting_damage() -> Iterator[None]:
    """Decorates a command that reads many rows. It exits with 1 after its output if it left any out."""
    with collecting_damage() as warnings:
        yield
    for warning in warnings[:_MAX_ROWS_NAMED]:
        print_note(f"qoelab: {warning}")
    if warnings:
        count = len(warnings)
        fail(f"damaged rows that were left out: {count:,}. `qoelab doctor` says how to mend them", FAILED)
