"""Measures the error in P.1203's overall score (O.46) when our stand-in replaces the standard's trees.

python -m benchmarks.p1203_standin FOREST_FOLDER INPUTS...
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.p1203_speed import read_inputs
from scoring.p1203 import score_batch
from scoring.p1203.model import standin_model, trees_model


def main() -> None:
    """Prints the stand-in's RMSE, worst error and bias on each set of inputs."""
    parser = argparse.ArgumentParser(description="Compare the stand-in with the P.1203 trees.")
    parser.add_argument("forest", type=Path, help="the folder of tree1.csv to tree20.csv")
    parser.add_argument("inputs", type=Path, nargs="+", help="a .jsonl file, or a folder of .json files")
    options = parser.parse_args()
    trees = trees_model(options.forest, "the command line")
    standin = standin_model()
    for path in options.inputs:
        documents = read_inputs(path)
        exact = np.array([result.o46 for result in score_batch(documents, trees)])
        approximate = np.array([result.o46 for result in score_batch(documents, standin)])
        errors = approximate - exact
        print(
            f"{path.name}: {len(errors)} sessions, RMSE {np.sqrt(np.mean(errors**2)):.4f},"
            f" worst {np.abs(errors).max():.4f}, mean {errors.mean():+.4f}"
        )


if __name__ == "__main__":
    main()
