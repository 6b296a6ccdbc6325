import pytest

from benchmarks.testbed.clips import HIGH
from benchmarks.testbed.packaging import package
from benchmarks.testbed.run import find_leftovers, start_measuring, wait_for_session
from benchmarks.testbed.site import site
from storage.store import Store


class Probe:
    """Runs `qoelab measure`, and checks what must hold after every session."""

    def __init__(self, folder):
        self.folder = folder

    def start(self, url, *options, **environment):
        # A small display is cheap to draw, and these tests run side by side.
        return start_measuring(
            self.folder, url, "--seconds", "2", "--display", "640x360", *options, **environment
        )

    def finish(self, process):
        session = wait_for_session(process)
        assert find_leftovers(self.folder) == []
        assert process.returncode == (session["status"] != "ok")
        assert (session["mos"] is None) == (session["status"] != "ok")
        with Store(self.folder / "qoelab.db") as store:
            assert store.session(session["id"]).failure_reason == session["failure_reason"]
            self.recording = store.recording(session["id"])
        return session

    def measure(self, url, *options, **environment):
        return self.finish(self.start(url, *options, **environment))


@pytest.fixture
def probe(tmp_path):
    return Probe(tmp_path)


@pytest.fixture
def served():
    with site(package("fmp4", HIGH)) as running:
        yield running
