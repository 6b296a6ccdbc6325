"""Reads and evaluates the 20 decision trees of ITU-T P.1203.3, from a folder that the user supplies.

Each tree is a CSV file with a row for each node: its number, feature, value, left child and right child.
"""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from scoring.p1203.integration import FEATURE_COUNT
from scoring.p1203.series import Floats, Integers
from storage.errors import InputError

TREE_FILES = tuple(f"tree{number}.csv" for number in range(1, 21))
MAX_TREE_BYTES = 1_000_000
LEAF = -1  # in place of a feature


class _TreeRow(NamedTuple):
    feature: int
    value: float
    left: int
    right: int


class ForestError(InputError):
    """The trees are missing, incomplete or corrupt."""


@dataclass(frozen=True)
class Forest:
    """The nodes of all trees in one table.

    Attributes:
        roots: The first node of each tree. The other fields have an entry for each node.
        feature: The feature that the node tests, or LEAF.
        value: A feature below it goes left, and any other right. In a leaf it is the tree's answer.
        left: The left child. Both children of a leaf are the leaf itself.
        right: The right child.
    """

    roots: Integers
    feature: Integers
    value: Floats
    left: Integers
    right: Integers

    def predict(self, features: Floats) -> Floats:
        """Returns F, the mean answer of the trees, for each row of features."""
        rows = np.arange(len(features))[:, np.newaxis]
        nodes = np.tile(self.roots, (len(features), 1))
        # Every row goes down every tree at once, one level in each round.
        while ((feature := self.feature[nodes]) != LEAF).any():
            goes_left = features[rows, feature] < self.value[nodes]
            nodes = np.where(goes_left, self.left[nodes], self.right[nodes])
        mean: Floats = self.value[nodes].mean(axis=1)
        return mean

    def fingerprint(self) -> str:
        """Returns a hash that distinguishes sets of trees, however their files are formatted."""
        table = np.array([self.feature, self.value, self.left, self.right], dtype="<f8")
        return hashlib.sha256(table.tobytes()).hexdigest()[:12]


def read_forest(folder: Path) -> Forest:
    """Reads tree1.csv to tree20.csv from a folder, or raises a ForestError that says what is wrong."""
    try:
        present = {path.name for path in folder.iterdir() if path.is_file()}
    except OSError as error:
        raise ForestError(f"cannot read the folder {folder}: {error.strerror}") from None
    if missing := [name for name in TREE_FILES if name not in present]:
        raise ForestError(f"{folder} lacks {len(missing)} of the 20 trees, such as {missing[0]}")
    roots: list[int] = []
    nodes: list[_TreeRow] = []
    for name in TREE_FILES:
        root = len(nodes)
        roots.append(root)
        for node in _read_tree(folder / name):
            nodes.append(_TreeRow(node.feature, node.value, root + node.left, root + node.right))
    columns = [np.array(column) for column in zip(*nodes, strict=True)]
    return Forest(np.array(roots), *columns)


def _read_tree(path: Path) -> list[_TreeRow]:
    try:
        if path.stat().st_size > MAX_TREE_BYTES:
            raise ForestError(f"{path} is larger than {MAX_TREE_BYTES:,} bytes, so it is not a tree")
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeError:
        raise ForestError(f"{path} is not text in UTF-8; save it as UTF-8") from None
    except OSError as error:
        raise ForestError(f"cannot read {path}: {error}") from None
    nodes: list[_TreeRow] = []
    for number, line in enumerate(lines, start=1):
        if line.strip():
            try:
                nodes.append(_parse_row(line, expected_number=len(nodes)))
            except ValueError as error:
                raise ForestError(f"{path}, line {number}: {error}") from None
    # Every node but the root must be a child exactly once. As `_parse_row` has checked that children come
    # after their parents, that rules out cycles, stray nodes and missing branches.
    splits = [node for node in nodes if node.feature != LEAF]
    children = sorted(child for node in splits for child in (node.left, node.right))
    if not nodes or children != list(range(1, len(nodes))):
        raise ForestError(f"{path} is not a whole tree: its {len(nodes)} nodes do not link up")
    return nodes


def _parse_row(line: str, expected_number: int) -> _TreeRow:
    try:
        node, feature, value, left, right = map(float, line.split(","))
    except ValueError:
        raise ValueError(f"expected node, feature, value, left, right; got {line[:60]!r}") from None
    if node != expected_number:
        raise ValueError(f"expected node {expected_number}, got {node:g}")
    if feature == LEAF:
        if not 1 <= value <= 5:
            raise ValueError(f"a leaf must hold a score from 1 to 5, got {value:g}")
        return _TreeRow(LEAF, value, expected_number, expected_number)
    if feature not in range(FEATURE_COUNT) or not np.isfinite(value):
        raise ValueError(f"expected a feature from 0 to 13 and a finite value, got {feature:g} and {value:g}")
    if not all(child.is_integer() and child > node for child in (left, right)):
        raise ValueError(f"children must be later nodes, got {left:g} and {right:g}")
    return _TreeRow(int(feature), value, int(left), int(right))
