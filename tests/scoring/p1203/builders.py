"""Inputs, trees and a fake reference package for the tests."""

import sys

import numpy as np

from scoring.p1203 import Model

# F = 3 whatever the session, so that O.46 can be worked out by hand.
FLAT_MODEL = Model("flat", "a test", lambda features: np.full(len(features), 3.0))


def video(duration=60, **changes):
    usual = {"codec": "h264", "resolution": "1920x1080", "bitrate": 4800, "fps": 30}
    return {**usual, "duration": duration, **changes}


def audio(duration=60, **changes):
    return {"codec": "aaclc", "bitrate": 128, "duration": duration, **changes}


def document(videos=None, audios=None, stalls=(), device="pc", display="1920x1080"):
    videos = [video()] if videos is None else videos
    return {
        "IGen": {"device": device, "displaySize": display},
        "I13": {"segments": videos},
        "I11": {"segments": [audio(sum(v["duration"] for v in videos))] if audios is None else audios},
        "I23": {"stalling": [list(stall) for stall in stalls]},
    }


def write_forest(folder):
    """Tree n gives 4 + n / 100 without stalls, else 3 for a session under 60 s, else 2."""
    folder.mkdir(parents=True)
    for n in range(1, 21):
        rows = ["0, 0, 0.5, 1, 2", f"1, -1, {4 + n / 100}, -1, -1", "2, 13, 60, 3, 4"]
        (folder / f"tree{n}.csv").write_text("\n".join([*rows, "3, -1, 3, -1, -1", "4, -1, 2, -1, -1\n"]))
    return folder


def install_package(folder, monkeypatch, source):
    """Makes `itu_p1203` importable with this source, until the test ends."""
    package = folder / "itu_p1203"
    package.mkdir()
    (package / "__init__.py").write_text(source)
    monkeypatch.syspath_prepend(folder)
    hide_package(monkeypatch)
    del sys.modules["itu_p1203"]
    return package


def hide_package(monkeypatch):
    monkeypatch.setitem(sys.modules, "itu_p1203", None)
