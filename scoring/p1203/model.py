"""Chooses what computes the learned quarter of O.46: the standard's decision trees, or our stand-in.

O.46 is the session's MOS. The licence of the trees forbids shipping them, so the user must supply them.
Otherwise the stand-in is used, a small neural network that was fitted to their outputs.
"""

import importlib.util
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from scoring.p1203.forest import TREE_FILES, ForestError, read_forest
from scoring.p1203.series import Floats
from scoring.p1203.standin import read_standin

FOREST_VARIABLE = "QOELAB_P1203_FOREST"

# Scores are stored under these names: raise the number with any change that moves a score.
TREES_PREFIX = "p1203-mode0-trees"
TREES_NAME = f"{TREES_PREFIX}-v1"
STANDIN_NAME = "p1203-mode0-standin-v1"
_STANDARD_TREES = "c837e0508bed"  # the fingerprint of the trees in itu-p1203 1.10.0


@dataclass(frozen=True)
class Model:
    """The learned part of P.1203.

    Attributes:
        name: What is stored with each score, to say what made it.
        origin: Where it was loaded from, in words.
        predict: Takes a row of the 14 features for each session, and returns F, a score from 1 to 5.
    """

    name: str
    origin: str
    predict: Callable[[Floats], Floats] = field(repr=False, compare=False)

    @property
    def is_standin(self) -> bool:
        return self.name == STANDIN_NAME

    def name_with(self, video_model: str) -> str:
        """Returns the name of scores whose O.22 comes from another model, such as `p1203-mode1`."""
        return self.name.replace("p1203-mode0", video_model)


def load_model() -> Model:
    """Loads the trees in $QOELAB_P1203_FOREST, or else those of an installed itu_p1203, or else the stand-in.

    Each call reads the files again, so keep the model when scoring in a loop.

    Raises:
        ForestError: The variable is set or the package is installed, but its trees cannot be used.
    """
    if folder := os.environ.get(FOREST_VARIABLE):
        return trees_model(Path(folder).expanduser(), FOREST_VARIABLE)
    if package := installed_reference():
        first_tree = min(package.rglob(TREE_FILES[0]), default=package / TREE_FILES[0])
        return trees_model(first_tree.parent, "the installed itu_p1203")
    return standin_model()


def trees_model(folder: Path, source: str) -> Model:
    """Loads the trees in a folder. `source` says in messages who named that folder."""
    try:
        forest = read_forest(folder)
    except ForestError as error:
        raise ForestError(f"the P.1203 trees from {source} are unusable: {error}") from None
    # Other trees give other scores, so they get another name than the standard's trees.
    fingerprint = forest.fingerprint()
    name = TREES_NAME if fingerprint == _STANDARD_TREES else f"{TREES_NAME}+custom.{fingerprint}"
    return Model(name, f"{folder} (from {source})", forest.predict)


def standin_model() -> Model:
    return Model(STANDIN_NAME, "the built-in stand-in for the trees", read_standin().predict)


def installed_reference() -> Path | None:
    """Returns the folder of the itu_p1203 package without importing it, or None if it is not installed.

    A bare folder of that name does not count.
    """
    spec = importlib.util.find_spec("itu_p1203")
    return Path(spec.origin).parent if spec and spec.origin else None
