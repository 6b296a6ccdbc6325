"""Progress bars, on standard error."""

import contextlib
from collections.abc import Callable, Iterator

from rich.progress import BarColumn, Progress, TextColumn

from qoelab.terminal import err, plain


@contextlib.contextmanager
def progress_bar(name: str) -> Iterator[Callable[[float | None, str], None]]:
    """Yields a function that takes the share done (None while that is unknown) and a remark."""
    if not err.is_terminal:
        err.print(f"{plain(name)} ...", soft_wrap=True)
        yield lambda share, remark: None
        return
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TextColumn("{task.fields[remark]}")
    # Redrawn seldom, because the browser needs the CPU.
    with Progress(*columns, console=err, transient=True, refresh_per_second=3) as bar:
        task = bar.add_task(plain(name), total=None, remark="")
        yield lambda share, remark: bar.update(
            task, total=None if share is None else 1, completed=share or 0, remark=remark
        )
