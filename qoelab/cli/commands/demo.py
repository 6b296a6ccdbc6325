"""Defines `qoelab demo`, which measures a local video over a good link and two bad ones."""

from qoelab.api.demo import run_demo
from qoelab.cli.options.general import DEFAULT_STORE, JsonOption, StoreOption
from qoelab.cli.progress import progress_bar
from qoelab.cli.terminal import print_json
from qoelab.cli.views.demo import print_demo
from storage.codec import session_json


def demo(db: StoreOption = DEFAULT_STORE, json: JsonOption = False) -> None:
    """Runs the demo, and prints its sessions side by side."""
    result = run_demo(db, progress_bar)
    if json:
        print_json([session_json(session) for session in result.sessions])
    else:
        print_demo(result, db_option=None if db == DEFAULT_STORE else db)
