"""`qoelab init`: a config to start from."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from qoelab.terminal import fail, out, plain


def init(file: Annotated[Path, typer.Argument(metavar="[FILE]")] = Path("qoelab.toml")) -> None:
    """Write a commented config for `qoelab run`."""
    from collector.daemon.config.loading import TEMPLATE

    try:
        with file.open("xb") as output:
            output.write(TEMPLATE.read_bytes())
    except FileExistsError:
        fail(f"{file} exists, and is left as it is")
    except OSError as error:
        fail(f"{file} cannot be written: {error.strerror}")
    message = f"Wrote {file}. Put your targets in it, then: qoelab run --check {shlex.quote(str(file))}"
    out.print(plain(message), soft_wrap=True)
