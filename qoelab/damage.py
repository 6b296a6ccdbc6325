"""Lets a command go on past damaged rows, name them, and say so in its exit status."""

import contextlib
from collections.abc import Iterator

from qoelab.terminal import FAILED, err, fail, plain

_MAX_NAMED = 50


@contextlib.contextmanager
def reporting_damage() -> Iterator[None]:
    """Decorates a command that reads many rows. It exits with 1 after its output if it left any out."""
    from storage.damage import collecting_damage

    with collecting_damage() as damage:
        yield
    for each in damage[:_MAX_NAMED]:
        err.print(plain(f"qoelab: {each}"), soft_wrap=True)
    if damage:
        fail(
            f"damaged rows that were left out: {len(damage):,}. `qoelab doctor` says how to mend them", FAILED
        )
