"""Scores a small language model at QoS-QoE translation, before and after tuning.

    python -m benchmarks.translator DATA TRAIN TEST

DATA holds the three rating sets. TRAIN and TEST are numbers of instances, which cost seconds each on a CPU.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.testbed.run import QOELAB

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SETS = ("waterloo-sqoe3", "waterloo-sqoe4", "p1203-open")
# The paper's batch of 128 would make one or two steps of so few instances.
TRAINING = ("--batch-size", "2", "--learning-rate", "1e-3")


def main(data: Path, train: str, test: str) -> None:
    """Builds instances from the rating sets, tunes on `train` of them, and evaluates on `test`."""
    steps = [["build", "--points", "6", "--data", str(data.resolve() / name)] for name in SETS]
    steps.append(["tune", MODEL, "tuned", "--origin", "measured", "--limit", train, *TRAINING])
    steps.append(["evaluate", "tuned", "--limit", test])
    with tempfile.TemporaryDirectory() as folder:
        for step in steps:
            subprocess.run([QOELAB, "literature", *step, "--db", "q.db"], cwd=folder, check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
