"""The `qoelab` program."""

import os
from typing import Annotated

import typer

from qoelab.commands.demo import demo
from qoelab.commands.doctor import doctor
from qoelab.commands.import_ import import_
from qoelab.commands.inspect import inspect
from qoelab.commands.measure import measure
from qoelab.commands.relabel import relabel
from qoelab.commands.score import score
from qoelab.commands.sessions import sessions
from qoelab.commands.show import show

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
    # Our matrices are small, and BLAS's idle threads would spin on cores that the browser needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


for command in (demo, doctor, measure, sessions, show, score, relabel, inspect):
    app.command()(command)
app.command("import")(import_)
