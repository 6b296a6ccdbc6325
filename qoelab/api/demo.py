"""Runs the demo: one local video, measured over a good, a slow and an interrupted link."""

from dataclasses import dataclass
from functools import partial

from collector.daemon.ingest import store_measurement
from collector.errors import ProbeError
from collector.lab import demo
from collector.lab.ladder import cached_ladder
from collector.recorder.browser.programs import find_browser
from qoelab.api.measuring import report_playback
from qoelab.api.progress import TrackProgress
from scoring.p1203 import Model, load_model
from storage.session import Session
from storage.store import Store


@dataclass(frozen=True)
class DemoResult:
    """Holds a scored session for each of the demo's scenarios, and the P.1203 model that scored them."""

    sessions: list[Session]
    model: Model
    store_name: str


def run_demo(address: str, track: TrackProgress) -> DemoResult:
    """Measures and stores the demo's sessions. Raises ProbeError as soon as one of them has no score."""
    find_browser()  # Without a browser, fail before the video is encoded.
    model = load_model()
    sessions = []
    with Store(address, create=True) as store:
        with track("Preparing the video") as update:
            folder = cached_ladder(demo.LADDER, lambda share: update(share, "encoding, this once"))
        for number, scenario in enumerate(demo.SCENARIOS, start=1):
            task = f"Playing {number} of {len(demo.SCENARIOS)}: {scenario.name}"
            with track(task) as update:
                recording = demo.play_scenario(
                    folder, scenario, partial(report_playback, update, demo.WATCH_S)
                )
            session = store_measurement(store, recording, model)
            if session.mos is None:
                cause = session.failure_reason or session.unknown["mos"]
                raise ProbeError(f"the {scenario.name} has no score: {cause}. Try `qoelab doctor`.")
            sessions.append(session)
    return DemoResult(sessions, model, store.name)
