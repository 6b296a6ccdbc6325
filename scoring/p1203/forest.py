"""The 20 decision trees of P.1203.3, read from a folder that the user supplies."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from scoring.p1203.integration import FEATURE_COUNT
from scoring.p1203.series import Floats, Ints
from storage.errors import InputError

TREE_FILES = tuple(f"tree{number}.csv" for number in range(1, 21))
MAX_TREE_BYTES = 1_000_000
LEAF = -1

_Node = tuple[int, float, int, int]  # feature, value, left, right


class ForestError(InputError):
    """The trees are missing, incomplete or corrupt."""


@dataclass(frozen=True)
class Forest:
    """The nodes of all trees in one table. A leaf's children are the leaf itself."""

    roots: Ints
    feature: Ints
    value: Floats
    left: Ints
    right: Ints

    def predict(self, features: Floats) -> Floats:
        """F, the mean of the trees, for each row of features."""
        rows = np.arange(len(features))[:, np.newaxis]
        nodes = np.tile(self.roots, (len(features), 1))
        while ((feature := self.feature[nodes]) != LEAF).any():
            nodes = np.where(features[rows, feature] < self.value[nodes], self.left[nodes], self.right[nodes])
        mean: Floats = self.value[nodes].mean(axis=1)
        return mean

    def fingerprint(self) -> str:
        """Tells one set of trees from another, however their files are formatted."""
        table = np.array([self.feature, self.value, self.left, self.right], dtype="<f8")
        return hashlib.sha256(table.tobytes()).hexdigest()[:12]


def read_forest(folder: Path) -> Forest:
    try:
        present = {path.name for path in folder.iterdir() if path.is_file()}
    except OSError as error:
        raise ForestError(f"cannot read the folder {folder}: {error.strerror}") from None
    if missing := [name for name in TREE_FILES if name not in present]:
        raise ForestError(f"{folder} lacks {len(missing)} of the 20 trees, such as {missing[0]}")
    roots: list[int] = []
    nodes: list[_Node] = []
    for name in TREE_FILES:
        root = len(nodes)
        roots.append(root)
        nodes += [(f, value, root + left, root + right) for f, value, left, right in _tree(folder / name)]
    return Forest(np.array(roots), *(np.array(column) for column in zip(*nodes, strict=True)))


def _tree(path: Path) -> list[_Node]:
    try:
        if path.stat().st_size > MAX_TREE_BYTES:
            raise ForestError(f"{path} is larger than {MAX_TREE_BYTES:,} bytes, so it is not a tree")
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeError:
        raise ForestError(f"{path} is not text in UTF-8; save it as UTF-8") from None
    except OSError as error:
        raise ForestError(f"cannot read {path}: {error}") from None
    nodes: list[_Node] = []
    for number, line in enumerate(lines, start=1):
        if line.strip():
            try:
                nodes.append(_node(line, len(nodes)))
            except ValueError as error:
                raise ForestError(f"{path}, line {number}: {error}") from None
    # With children after their parents, this leaves no cycle, no stray node and no cut-off branch.
    children = sorted(child for f, _, *pair in nodes if f != LEAF for child in pair)
    if not nodes or children != list(range(1, len(nodes))):
        raise ForestError(f"{path} is not a whole tree: its {len(nodes)} nodes do not link up")
    return nodes


def _node(line: str, expected: int) -> _Node:
    try:
        node, feature, value, left, right = map(float, line.split(","))
    except ValueError:
        raise ValueError(f"expected node, feature, value, left, right; got {line[:60]!r}") from None
    if node != expected:
        raise ValueError(f"expected node {expected}, got {node:g}")
    if feature == LEAF:
        if not 1 <= value <= 5:
            raise ValueError(f"a leaf must hold a score from 1 to 5, got {value:g}")
        return LEAF, value, expected, expected
    if feature not in range(FEATURE_COUNT) or not np.isfinite(value):
        raise ValueError(f"expected a feature from 0 to 13 and a finite value, got {feature:g} and {value:g}")
    if not all(child.is_integer() and child > node for child in (left, right)):
        raise ValueError(f"children must be later nodes, got {left:g} and {right:g}")
    return int(feature), value, int(left), int(right)
