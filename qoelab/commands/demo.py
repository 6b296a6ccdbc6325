"""`qoelab demo`: three local sessions over good and bad links."""

from qoelab.options import DEFAULT_STORE, JsonOption, StoreOption
from qoelab.terminal import FAILED, fail, out, print_json


def demo(db: StoreOption = DEFAULT_STORE, json: JsonOption = False) -> None:
    """Measure a local video over a good, a slow and an interrupted link."""
    from collector.daemon.archive import archive
    from collector.lab.demo import LADDER, SCENARIOS, served
    from collector.lab.ladder import cached_ladder
    from collector.recorder.browser.programs import find_browser
    from qoelab.error_handling import reported
    from qoelab.views.demo import print_demo
    from qoelab.views.playback import record_with_progress
    from qoelab.views.progress import progress_bar
    from scoring.p1203 import load_model
    from storage.codec import session_json
    from storage.store import Store

    sessions = []
    with reported():
        find_browser()
        model = load_model()
        with Store(db, create=True) as store:
            with progress_bar("Preparing the video") as update:
                folder = cached_ladder(LADDER, lambda share: update(share, "encoding, this once"))
            for number, scenario in enumerate(SCENARIOS, start=1):
                with served(folder, scenario) as job:
                    name = f"Playing {number} of {len(SCENARIOS)}: {scenario.name}"
                    recording = record_with_progress(job, name)
                session = archive(store, recording, model)
                if session.mos is None:
                    cause = session.failure_reason or session.unknown["mos"]
                    fail(f"the {scenario.name} has no score: {cause}. Try `qoelab doctor`.", FAILED)
                sessions.append(session)
    if json:
        print_json([session_json(session) for session in sessions])
    else:
        out.line()
        print_demo(sessions, model, store.name, None if db == DEFAULT_STORE else db)
