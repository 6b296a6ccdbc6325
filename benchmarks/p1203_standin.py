"""The error that the stand-in adds to O.46, against the trees.

python -m benchmarks.p1203_standin FOREST_FOLDER INPUTS...
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.p1203_speed import read_inputs
from scoring.p1203 import score_batch
from scoring.p1203.model import standin_model, trees_model


def main() -> None:
    parser = argparse.ArgumentParser(description="Compare the stand-in with the P.1203 trees.")
    parser.add_argument("forest", type=Path, help="the folder of tree1.csv to tree20.csv")
    parser.add_argument("inputs", type=Path, nargs="+", help="a .jsonl file, or a folder of .json files")
    options = parser.parse_args()
    models = trees_model(options.forest, "the command line"), standin_model()
    for path in options.inputs:
        documents = read_inputs(path)
        exact, approximate = (np.array([one.o46 for one in score_batch(documents, m)]) for m in models)
        errors = approximate - exact
        print(
            f"{path.name}: {len(errors)} sessions, RMSE {np.sqrt(np.mean(errors**2)):.4f},"
            f" worst {np.abs(errors).max():.4f}, mean {errors.mean():+.4f}"
        )


if __name__ == "__main__":
    main()
