"""Defines `qoelab init`, which writes a config for the daemon to start from."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from collector.daemon.config.loading import TEMPLATE
from qoelab.cli.terminal import fail, print_lines


def init(
    file: Annotated[Path, typer.Argument(metavar="[FILE]", help="The config file to create.")] = Path(
        "qoelab.toml"
    ),
) -> None:
    """Copies the commented template to a file that does not exist yet."""
    try:
        with file.open("xb") as output:
            output.write(TEMPLATE.read_bytes())
    except FileExistsError:
        fail(f"{file} exists, and is left as it is")
    except OSError as error:
        fail(f"{file} cannot be written: {error.strerror}")
    print_lines(f"Wrote {file}. Put your targets in it, then: qoelab run --check {shlex.quote(str(file))}")
