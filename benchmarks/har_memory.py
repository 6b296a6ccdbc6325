"""Measures the peak memory and the time of importing a large HAR with bodies, beside `json.load` alone.

python -m benchmarks.har_memory [--mb N]
"""

import argparse
import base64
import json
import os
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.testbed.clips import HIGH_DOUBLE_RATE, SEGMENT_S
from benchmarks.testbed.packaging import package
from benchmarks.testbed.run import QOELAB


def _entry_json(name: str, index: int, body: bytes) -> str:
    started = datetime(2025, 1, 1, tzinfo=UTC) + timedelta(seconds=index * SEGMENT_S)
    content = {"size": len(body), "encoding": "base64", "text": base64.b64encode(body).decode()}
    request = {"method": "GET", "url": f"http://127.0.0.1/{name}"}
    response = {"status": 200, "content": content}
    return json.dumps(
        {"startedDateTime": started.isoformat(), "time": 500, "request": request, "response": response}
    )


def _write_har(file: Path, size: int) -> None:
    """Writes a HAR of about `size` bytes.

    Its bodies are real MPEG-TS, so that every one is read. Its title has an emoji, as on many pages,
    because one such character widens a whole Python string.
    """
    segment = (package("ts", HIGH_DOUBLE_RATE) / "0-2.ts").read_bytes()
    count = size * 3 // 4 // len(segment) + 1  # Base64 writes 3 bytes as 4.
    playlist = "#EXTM3U\n" + "".join(f"#EXTINF:{SEGMENT_S},\n{index}.ts\n" for index in range(count))
    with file.open("w", encoding="utf-8") as har:
        har.write('{"log": {"pages": [{"title": "\N{CLAPPER BOARD}"}], "entries": [')
        har.write(_entry_json("index.m3u8", 0, playlist.encode()))
        har.writelines(f",{_entry_json(f'{index}.ts', index, segment)}" for index in range(count))
        har.write("]}}")


def _print_cost(name: str, command: list[str], output: Path) -> None:
    """Runs the command, and prints a row with its peak memory and its time."""
    began = time.monotonic()
    with output.open("w") as printed, subprocess.Popen(command, stdout=printed) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{name} ended with status {status}")
    print(f"| {name} | {usage.ru_maxrss * 1024 / 1e6:,.0f} | {time.monotonic() - began:.1f} |", flush=True)


def main() -> None:
    """Writes the HAR, and prints what each way of reading it costs."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mb", type=int, default=500, help="the HAR's size")
    with tempfile.TemporaryDirectory() as scratch:
        har, store, output = (Path(scratch, name) for name in ("large.har", "q.db", "output"))
        _write_har(har, parser.parse_args().mb * 10**6)
        print(f"| {har.stat().st_size / 1e6:,.0f} MB HAR | peak memory, MB | time, s |\n|---|---|---|")
        _print_cost("`qoelab import`", [QOELAB, "import", str(har), "--json", "--db", str(store)], output)
        session = json.loads(output.read_text())
        load = "import json, sys; json.load(open(sys.argv[1], 'rb'))"
        _print_cost("`json.load` alone", [sys.executable, "-c", load, str(har)], output)
    print(f"\nIt has {len(session['segments'])} segments of {session['video_bitrate_kbps']:.0f} kbit/s.")


if __name__ == "__main__":
    main()
