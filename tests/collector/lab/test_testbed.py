import os
import subprocess
import sys

import pytest

from collector.lab.emulation.testbed import exec_behind_link, why_no_packet_link


def test_an_ordinary_user_gets_behind_the_link_right_after_encoding(tmp_path):
    if reason := why_no_packet_link():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"there is no packet link here: {reason}")
    script = f"""
import gc
from collector.lab.ladder import Ladder, Rung, cached_ladder
from storage.lab import Link
from {exec_behind_link.__module__} import {exec_behind_link.__name__} as run
gc.disable()  # or a collection could end the encoder's threads by chance
folder = cached_ladder(Ladder((Rung(160, 90, 100),), seconds=1))
run(["echo", "inside"], folder, Link(steps=((60, 1000),), queue_bytes=15_000))"""
    as_ordinary_user = ("unshare", "--map-user=1000", "--map-group=1000") if os.geteuid() == 0 else ()
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path), "OPENBLAS_NUM_THREADS": "1"}
    result = subprocess.run(
        [*as_ordinary_user, sys.executable, "-c", script], env=environment, capture_output=True, text=True
    )
    assert result.stdout == "inside\n", result.stderr
