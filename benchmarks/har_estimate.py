"""Prints how far imported sessions lie from measured ones: python -m benchmarks.har_estimate [--keep DIR]

Each case is measured in a browser. Its HAR, which has no bodies, is then imported with the manifests.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from benchmarks.testbed.clips import HIGH, HIGH_DOUBLE_RATE, LOW
from benchmarks.testbed.packaging import package
from benchmarks.testbed.run import QOELAB, start_measuring, wait_for_session
from benchmarks.testbed.site import Hold, site
from benchmarks.testbed.trial import SessionJson
from collector.derive.network.link_capacity import steady_link
from scoring.label import label
from scoring.p1203 import load_model
from storage.codec import SESSION
from storage.lab import Link

SECONDS = "12"
ATTEMPTS = 3
# Each player has its packaging and its manifest.
PLAYERS = {
    "hlsjs": ("ts", "master.m3u8"),
    "dashjs": ("fmp4", "manifest.mpd"),
    "shaka": ("fmp4", "manifest.mpd"),
    "native": ("fmp4", "master.m3u8"),
}
METRICS = {
    "startup_delay_s": "start-up, s",
    "stall_count": "stalls",
    "stall_duration_s": "stall time, s",
    "video_bitrate_kbps": "bitrate, %",
    "played_s": "played, s",
    "mos": "MOS",
}


@dataclass(frozen=True)
class Network:
    """Describes the link and the withheld files of one case."""

    link: Link | None
    holds: tuple[Hold, ...] = ()


NETWORKS = {
    "ample": Network(steady_link(4000)),
    "too slow": Network(steady_link(330)),
    "outage": Network(steady_link(900, outage_s=(2.5, 9))),
    "withheld": Network(None, (Hold(r"/\d-3\.", 6.5), Hold(r"/\d-5\.", 12))),
}


def _run_qoelab(folder: Path, store: str, *arguments: str) -> str:
    command = [QOELAB, *arguments, "--db", str(folder / store)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def _media(player: str) -> Path:
    packaging, _ = PLAYERS[player]
    return package(packaging, LOW, HIGH, HIGH_DOUBLE_RATE)


def _record(folder: Path, player: str, network: Network) -> None:
    """Measures one case, and saves its HAR and its session in `folder`."""
    _, manifest = PLAYERS[player]
    folder.mkdir(parents=True, exist_ok=True)
    for _ in range(ATTEMPTS):  # a measurement that has no score is no truth to compare with
        with site(_media(player), *network.holds, link=network.link) as served:
            url = f"{served.url}/{manifest}"
            session = wait_for_session(start_measuring(folder, url, "--seconds", SECONDS, "--player", player))
        if session["mos"] is not None:
            break
        print(f"{folder.name}: {session['failure_reason'] or session['unknown']['mos']}", file=sys.stderr)
    else:
        raise RuntimeError(f"{folder.name} could not be measured")
    (folder / "log.har").write_text(_run_qoelab(folder, "qoelab.db", "show", session["id"], "--har"))
    (folder / "measured.json").write_text(json.dumps(session))


def _import_har(folder: Path, player: str, *options: str) -> SessionJson:
    """Imports the HAR in `folder` with its manifests, and returns the session."""
    _, manifest = PLAYERS[player]
    files = _media(player).glob(f"*{Path(manifest).suffix}")
    # These HLS masters do not state the frame rate.
    arguments = [*(f"--manifest={file}" for file in files), "--fps", "30", *options]
    with tempfile.TemporaryDirectory() as store:
        result: SessionJson = json.loads(
            _run_qoelab(Path(store), "q.db", "import", str(folder / "log.har"), "--json", *arguments)
        )
    return result


def _without_waiting(imported: SessionJson) -> SessionJson:
    """Returns the baseline: the same segments, taken to start at once and never to stall."""
    baseline = imported | {"startup_delay_s": 0, "stall_count": 0, "stall_duration_s": 0, "stalls": []}
    mos = label(SESSION.validate_python(baseline), load_model(), has_sound=True).mos
    return baseline | {"mos": mos, "played_s": float(SECONDS)}


def _error(name: str, estimate: SessionJson, true: SessionJson) -> float:
    """Returns the estimate minus the truth, in percent for the bitrate."""
    difference = float(estimate[name] - true[name])
    return difference / true[name] * 100 if name == "video_bitrate_kbps" else difference


def _print_summary(name: str, pairs: list[tuple[SessionJson, SessionJson]]) -> None:
    """Prints each metric's mean and worst absolute error over pairs of an estimate and its truth."""
    scored = [(estimate, true) for estimate, true in pairs if estimate["mos"] is not None]
    errors = [[abs(_error(metric, *pair)) for pair in scored] for metric in METRICS]
    cells = " | ".join(f"{fmean(column):.2f} ({max(column):.2f})" for column in errors)
    print(f"| {name} | {len(scored)} of {len(pairs)} | {cells} |")


def main() -> None:
    """Prints the errors of each case, and then their means beside those of the baseline."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("players", nargs="*", default=list(PLAYERS), help=f"of {', '.join(PLAYERS)}")
    parser.add_argument("--keep", type=Path, help="a folder for the measurements; those in it are used again")
    arguments = parser.parse_args()
    headings = " | ".join(METRICS.values())
    print(f"| imported less measured | true stalls | {headings} |\n{'|---' * (len(METRICS) + 2)}|")
    with_seconds, to_log_end = [], []
    with tempfile.TemporaryDirectory() as scratch:
        for player in arguments.players:
            for name, network in NETWORKS.items():
                folder = (arguments.keep or Path(scratch)) / f"{player}-{name.replace(' ', '-')}"
                if not (folder / "measured.json").exists():
                    _record(folder, player, network)
                true = json.loads((folder / "measured.json").read_text())
                with_seconds.append((_import_har(folder, player, "--seconds", SECONDS), true))
                to_log_end.append((_import_har(folder, player), true))
                cells = " | ".join(f"{_error(metric, *with_seconds[-1]):+.2f}" for metric in METRICS)
                stalls = f"{true['stall_count']}, {true['stall_duration_s']:.1f} s"
                print(f"| {player}, {name} | {stalls} | {cells} |", flush=True)
    print(f"\n| mean (worst) absolute error | scored | {headings} |\n{'|---' * (len(METRICS) + 2)}|")
    _print_summary("buffer model, with `--seconds`", with_seconds)
    _print_summary("buffer model, to the log's end", to_log_end)
    _print_summary(
        "baseline: no waiting, no stalls",
        [(_without_waiting(estimate), true) for estimate, true in with_seconds],
    )


if __name__ == "__main__":
    main()
