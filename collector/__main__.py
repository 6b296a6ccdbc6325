"""Runs the daemon: `python -m collector CONFIG` is `qoelab run CONFIG`."""

import sys

from qoelab.cli import app

app(["run", *sys.argv[1:]], prog_name="qoelab")
