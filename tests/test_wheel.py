"""The built wheel, installed outside the checkout, on a machine with a browser and nothing else."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[1]
ABSENT = ("node", "npm", "npx", "ffmpeg", "ffprobe", "chromedriver")


@pytest.mark.slow
@pytest.mark.alone
def test_the_demo_runs_from_the_wheel(tmp_path):
    def run(*command, **options):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    run(sys.executable, "-m", "pip", "wheel", "--no-deps", CHECKOUT)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        packages = {name.partition("/")[0] for name in wheel.namelist() if ".dist-info" not in name}
        assert packages == {"collector", "modeling", "qoelab", "scoring", "storage"}
        assert {f"{package}/py.typed" for package in packages} <= set(wheel.namelist())
    run(sys.executable, "-m", "venv", "venv")
    run(
        "venv/bin/pip",
        "install",
        "--no-compile",
        "-c",
        CHECKOUT / "requirements/base.txt",
        *tmp_path.glob("*.whl"),
    )
    (programs := tmp_path / "bin").mkdir()
    for folder in os.get_exec_path():
        for program in Path(folder).glob("*"):
            if program.name not in ABSENT and not (programs / program.name).is_symlink():
                (programs / program.name).symlink_to(program)
    bare = {
        "PATH": str(programs),
        "HOME": str(tmp_path),
        "QOELAB_CHROME": os.environ.get("QOELAB_CHROME", ""),
    }

    # The command itself, but each link is watched for only 22 s.
    shortened = "import collector.lab.demo as d, qoelab.cli as c; d.WATCH_S = 22; c.app()"
    printed = run("venv/bin/python", "-c", shortened, "demo", env=bare)
    assert " serve" in printed.splitlines()[-1]

    interrupted, slow, good = json.loads(run("venv/bin/qoelab", "sessions", "--json", env=bare))
    assert [session["target"] for session in (good, slow, interrupted)] == [
        "good link",
        "slow link",
        "interrupted link",
    ]
    assert good["mos"] > slow["mos"] > interrupted["mos"]
    assert (good["video_height_px"], good["stall_count"]) == (1080, 0)
    assert interrupted["stall_duration_s"] > 0
    assert (slow["cause"], interrupted["cause"]) == ("throughput", "outage")
    assert all(f"{session['mos']:.2f}" in printed for session in (good, slow, interrupted))
