"""Encodes and fetches all that the browser tests play, so that none of it competes with a measurement."""

import os

from benchmarks.testbed.cases import CASES
from benchmarks.testbed.clips import CLIPS
from benchmarks.testbed.packaging import package
from collector.lab.contents import SourceVideo
from collector.lab.ladder import cached_ladder, lab_ladder, parse_rungs
from collector.recorder.players.libraries import fetch_library


def main() -> None:
    """Fills the cache with the players, the clips, their packages and the ladder of the link tests."""
    os.environ["SVT_LOG"] = "1"  # the AV1 encoder is talkative
    fetch_library("hlsjs")
    for clip in CLIPS.values():
        package("mp4", clip)
    cached_ladder(lab_ladder(parse_rungs(["640x360@2000"]), SourceVideo("busy"), 3))
    for case in CASES:
        package(case.packaging, *case.clips)


if __name__ == "__main__":
    main()
