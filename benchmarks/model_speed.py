"""How long the benchmark and the networks take: python -m benchmarks.model_speed SQOE3_FOLDER OUT"""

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


def generated(rows: int) -> pd.DataFrame:
    numbers = np.random.default_rng(0).normal(size=(rows, 5))
    table = pd.DataFrame(
        np.exp(numbers[:, :4]), columns=["avg_bitrate", "delay_qos", "jitter", "packet_loss"]
    )
    return table.assign(mos=(3 + numbers @ [0.8, -0.3, -0.1, -0.2, 0.3]).clip(1, 5)).round(3)


def networks() -> None:
    table = generated(2700)
    labels = table.pop("mos")
    for device in ("cpu", "cuda") if torch.cuda.is_available() else ("cpu",):
        for kind in (AttentionMLP, TabNet):
            kind(epochs=1, device=device).fit(table, labels)  # starts the device
            started = time.perf_counter()
            kind(epochs=20, device=device).fit(table, labels)
            print(
                f"{kind.__name__} on {device}: {(time.perf_counter() - started) / 20 * 1000:.0f} ms an epoch"
            )


def main(sqoe3: Path, out: Path) -> None:
    networks()
    out.mkdir(exist_ok=True)
    generated(ROWS).to_csv(out / "generated.csv", index=False)
    for data, options in ((sqoe3, ["--quick"]), (sqoe3, []), (out / "generated.csv", [])):
        name, started = data.stem + "".join(options), time.perf_counter()
        command = [str(QOELAB), "benchmark", f"--data={data}", f"--out={out / name}", *options]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        print(f"{name}: {time.perf_counter() - started:.0f} s", flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
