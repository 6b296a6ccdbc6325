"""The `qoelab` program."""

import os
from collections.abc import Callable
from typing import Annotated

import typer

from qoelab.commands.alerts import alerts
from qoelab.commands.allocate import allocate
from qoelab.commands.benchmark import benchmark
from qoelab.commands.delete import delete
from qoelab.commands.demo import demo
from qoelab.commands.doctor import doctor
from qoelab.commands.export import export
from qoelab.commands.import_ import import_
from qoelab.commands.init import init
from qoelab.commands.inspect import inspect
from qoelab.commands.lab import lab
from qoelab.commands.literature import literature
from qoelab.commands.measure import measure
from qoelab.commands.predict import predict
from qoelab.commands.probes import probes
from qoelab.commands.relabel import relabel
from qoelab.commands.run import run
from qoelab.commands.score import score
from qoelab.commands.serve import serve
from qoelab.commands.sessions import sessions
from qoelab.commands.show import show
from qoelab.commands.sql import sql
from qoelab.commands.summary import summary
from qoelab.commands.train import train
from qoelab.commands.translate import translate
from qoelab.terminal import escape_unencodable_output

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"qoelab {version('qoelab')}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Measure how good streaming video looks to a viewer."""
    escape_unencodable_output()
    # Our matrices are small, and BLAS's idle threads would spin on cores that the browser needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow's own allocator keeps what it has freed, which adds a third to a large table's peak memory.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")


_PANELS: dict[str, tuple[Callable[..., None], ...]] = {
    "Measure": (demo, doctor, measure, init, run),
    "Read the store": (sessions, show, summary, sql, probes, alerts, serve),
    "Files and scores": (export, import_, inspect, score, relabel, delete),
    "Learn": (benchmark, train, predict, translate, allocate),
}
for panel, commands in _PANELS.items():
    for command in commands:
        app.command(command.__name__.removesuffix("_"), rich_help_panel=panel)(command)
app.add_typer(lab, name="lab", rich_help_panel="Measure")
app.add_typer(literature, name="literature", rich_help_panel="Learn")
