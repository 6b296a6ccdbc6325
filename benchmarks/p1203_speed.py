"""Times scoring with each model, beside itu-p1203 where that is installed, and the command's start-up.

    python -m benchmarks.p1203_speed INPUTS.jsonl

A line is an input, or an object that holds one under "input". Both sides start from parsed JSON.
"""

import argparse
import contextlib
import copy
import json
import logging
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from itertools import starmap
from pathlib import Path
from typing import Any

from scoring.p1203 import DocumentError, load_model, score, score_batch
from scoring.p1203.reference import ReferenceUnavailableError, load_reference
from scoring.scorers import ModelName, load_scorer


def read_inputs(path: Path) -> list[dict[str, Any]]:
    """Returns the P.1203 inputs in a .jsonl file, or in a folder of .json files."""
    if path.is_dir():
        return [json.loads(file.read_bytes()) for file in sorted(path.glob("*.json"))]
    lines = [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]
    return [line.get("input", line) for line in lines]


def median_seconds(work: Callable[[], object], clock: Callable[[], float], repeats: int) -> float:
    """Returns the median time that `work` takes by `clock`."""
    times = []
    for _ in range(repeats):
        start = clock()
        work()
        times.append(clock() - start)
    return statistics.median(times)


def sessions_per_cpu_second(label: str, work: Callable[[], object], count: int, repeats: int) -> float:
    """Prints and returns the rate of `work`, which scores `count` sessions."""
    rate = count / median_seconds(work, time.process_time, repeats)
    print(f"{label}: {rate:,.1f} sessions per CPU-second ({1000 / rate:.3f} ms each)")
    return rate


def compare_with_reference(documents: list[dict[str, Any]], batch_rate: float) -> None:
    """Prints the rate of itu-p1203 beside ours, or why it cannot be run."""
    try:
        package = load_reference()
    except ReferenceUnavailableError as error:
        print(f"no comparison: {error}")
        return
    logging.disable()
    copies = copy.deepcopy(documents)  # it may change its input

    def work() -> object:
        return [package.P1203Standalone(document).calculate_complete() for document in copies]

    rate = sessions_per_cpu_second(f"itu-p1203 {package.__version__}", work, len(copies), repeats=1)
    print(f"the batch call is {batch_rate / rate:.0f} times as fast")


def time_other_models(documents: list[dict[str, Any]]) -> None:
    """Prints the batch rate of each other model and mode that can score the inputs."""
    choices: list[tuple[ModelName, int | None]] = [
        ("p1203", 1),
        ("p1203", 3),
        ("avqbits", 0),
        ("extended", None),
    ]
    for scorer in starmap(load_scorer, choices):
        with contextlib.suppress(DocumentError):
            sessions_per_cpu_second(
                scorer.name, partial(scorer.score_batch, documents), len(documents), repeats=5
            )


def working_memory_mb(documents: list[dict[str, Any]]) -> float:
    """Returns the peak memory of a batch call, less the results that it returns."""
    tracemalloc.start()
    results = score_batch(documents)
    kept, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    del results
    return (peak - kept) / 1e6


def command_seconds(document: dict[str, Any]) -> float:
    """Returns the median wall time of `qoelab score` on one input."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "input.json")
        path.write_text(json.dumps(document))
        command = [sys.executable, "-c", "from qoelab.cli import app; app()", "score", str(path), "--json"]
        return median_seconds(
            lambda: subprocess.run(command, check=True, capture_output=True), time.perf_counter, repeats=9
        )


def main() -> None:
    """Prints the rates, the working memory and the command's time."""
    parser = argparse.ArgumentParser(description="Time P.1203 scoring.")
    parser.add_argument("inputs", type=Path, help="a .jsonl file, or a folder of .json files")
    documents = read_inputs(parser.parse_args().inputs)
    model, count = load_model(), len(documents)
    print(f"{count} sessions, {model.name}")

    batch_rate = sessions_per_cpu_second(
        "score_batch", lambda: score_batch(documents, model), count, repeats=15
    )
    sessions_per_cpu_second(
        "score, one by one", lambda: [score(document, model) for document in documents], count, repeats=3
    )
    compare_with_reference(documents, batch_rate)
    time_other_models(documents)
    for times in (1, 20):
        print(f"working memory for {count * times:,} sessions: {working_memory_mb(documents * times):.1f} MB")
    print(f"qoelab score on one input, start to exit: {command_seconds(documents[0]):.2f} s")


if __name__ == "__main__":
    main()
