"""Makes `python -m modeling.benchmark` run `qoelab benchmark`."""

import sys

from qoelab.cli import app

if __name__ == "__main__":
    app(["benchmark", *sys.argv[1:]], prog_name="qoelab")
