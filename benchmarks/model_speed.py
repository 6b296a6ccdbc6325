"""Times an epoch of the neural networks on the CPU and any GPU, and whole runs of `qoelab benchmark`.

python -m benchmarks.model_speed SQOE3_FOLDER OUT
"""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from benchmarks.testbed.run import QOELAB
from modeling.models.attention import AttentionMLP
from modeling.models.tabnet import TabNet

ROWS = 200_000
EPOCHS = 20


def generate_table(rows: int) -> pd.DataFrame:
    """Returns four random inputs, and a MOS that follows from them and from noise."""
    numbers = np.random.default_rng(0).normal(size=(rows, 5))
    table = pd.DataFrame(
        np.exp(numbers[:, :4]), columns=["avg_bitrate", "delay_qos", "jitter", "packet_loss"]
    )
    return table.assign(mos=(3 + numbers @ [0.8, -0.3, -0.1, -0.2, 0.3]).clip(1, 5)).round(3)


def time_networks() -> None:
    """Prints each network's time for an epoch on each device."""
    table = generate_table(2700)
    labels = table.pop("mos")
    devices = ["cpu"]
    if torch.cuda.is_available():
        devices.append("cuda")
    for device in devices:
        for network in (AttentionMLP, TabNet):
            network(epochs=1, device=device).fit(table, labels)  # starts the device
            started = time.perf_counter()
            network(epochs=EPOCHS, device=device).fit(table, labels)
            epoch_ms = (time.perf_counter() - started) / EPOCHS * 1000
            print(f"{network.__name__} on {device}: {epoch_ms:.0f} ms an epoch")


def main(sqoe3: Path, out: Path) -> None:
    """Times the networks, and then the benchmark on SQoE-III and on a generated table."""
    time_networks()
    out.mkdir(exist_ok=True)
    generate_table(ROWS).to_csv(out / "generated.csv", index=False)
    for data, options in ((sqoe3, ["--quick"]), (sqoe3, []), (out / "generated.csv", [])):
        name = data.stem + "".join(options)
        started = time.perf_counter()
        command = [str(QOELAB), "benchmark", f"--data={data}", f"--out={out / name}", *options]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        print(f"{name}: {time.perf_counter() - started:.0f} s", flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
