"""`python -m modeling.benchmark` is `qoelab benchmark`."""

import sys

from qoelab.cli import app

if __name__ == "__main__":
    app(["benchmark", *sys.argv[1:]], prog_name="qoelab")
