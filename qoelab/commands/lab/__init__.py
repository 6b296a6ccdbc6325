"""`qoelab lab`: the testbed and its campaigns."""

import typer

from qoelab.commands.lab.campaigns import compare, run
from qoelab.commands.lab.links import links
from qoelab.commands.lab.single import exec_, measure

lab = typer.Typer(no_args_is_help=True, help="Play test videos over an impaired link, once or as a campaign.")
for command in (links, measure, exec_, run, compare):
    lab.command(command.__name__.removesuffix("_"))(command)
