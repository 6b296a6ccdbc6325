"""Shows progress bars on standard error."""

import contextlib
from collections.abc import Iterator

from rich.progress import BarColumn, Progress, TextColumn

from qoelab.api.progress import UpdateProgress
from qoelab.cli.terminal import err, print_note
from qoelab.wording.values import plain

# The bar is redrawn seldom, because the browser needs the CPU.
_REDRAWS_PER_SECOND = 3


@contextlib.contextmanager
def progress_bar(name: str) -> Iterator[UpdateProgress]:
    """Shows a bar while the block runs, and yields the function that moves it.

    Where standard error is not a terminal, it only prints the task's name.
    """
    if not err.is_terminal:
        print_note(f"{name} ...")
        yield lambda share, remark: None
        return
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TextColumn("{task.fields[remark]}")
    with Progress(*columns, console=err, transient=True, refresh_per_second=_REDRAWS_PER_SECOND) as bar:
        task = bar.add_task(plain(name), total=None, remark="")

        def update(share: float | None, remark: str) -> None:
            bar.update(task, total=None if share is None else 1, completed=share or 0, remark=remark)

        yield update
