"""A sum of small decision trees.

No tree is walked. Each feature's value rules some of each tree's leaves out, as a bit mask that is looked up
once, and the row's leaf is the first that is left (Lucchese et al.'s QuickScorer).
"""

from functools import cached_property
from typing import Annotated, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from scoring.learned.files import Part

Floats = NDArray[np.float64]
MOST_LEAVES = 16
LEAF = -1
_ALL = 2**MOST_LEAVES - 1


class Tree(Part):
    """Nodes in preorder. A value up to `threshold` goes left, and a gap where `gap_left`.

    `value` is the mean of the training rows that reach the node.
    """

    feature: Annotated[tuple[Annotated[int, Field(ge=LEAF)], ...], Field(max_length=2 * MOST_LEAVES - 1)]
    threshold: tuple[float, ...]
    gap_left: tuple[bool, ...]
    value: tuple[float, ...]

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        unfilled = np.cumsum([1, *(-1 if feature == LEAF else 1 for feature in self.feature)])
        lengths = set(map(len, (self.feature, self.threshold, self.gap_left, self.value)))
        if len(lengths) > 1 or unfilled[-1] or not unfilled[:-1].all():
            raise ValueError("its nodes make no tree")
        return self


class Trees(Part):
    columns: Annotated[int, Field(ge=1, le=2000)]
    base: float
    trees: Annotated[tuple[Tree, ...], Field(min_length=1, max_length=2000)]

    @model_validator(mode="after")
    def _splits_on_its_columns(self) -> Self:
        if max(max(tree.feature) for tree in self.trees) >= self.columns:
            raise ValueError("a tree splits on a column that is not there")
        return self

    @property
    def mean(self) -> float:
        """Over the training rows."""
        return self.base + sum(tree.value[0] for tree in self.trees)

    @property
    def effects(self) -> Floats:
        """For each leaf and column, how far the splits on that column took the value from the root's."""
        return self._tables.effects

    def leaves(self, rows: Floats) -> NDArray[np.int32]:
        """For each row and tree, an index into `effects`."""
        left = np.full((len(rows), len(self.trees)), _ALL, np.uint16)
        for column, (thresholds, masks) in self._tables.masks.items():
            values = rows[:, column]
            left &= masks[np.where(np.isnan(values), -1, np.searchsorted(thresholds, values))]
        first = np.bitwise_count(~left & (left - np.uint16(1)))
        return np.asarray(first + np.arange(len(self.trees), dtype=np.int32) * MOST_LEAVES)

    def predict(self, rows: Floats) -> Floats:
        values = self.effects.sum(axis=1)
        parts = np.array_split(rows, len(rows) // 2000 + 1)
        return np.asarray(self.mean + np.hstack([values[self.leaves(part)].sum(axis=1) for part in parts]))

    @cached_property
    def _tables(self) -> "_Tables":
        return _Tables(self)


class _Tables:
    """`masks` has, by column, its thresholds, and a mask for each tree between them and, last, for a gap."""

    def __init__(self, model: Trees) -> None:
        self.effects = np.zeros((len(model.trees) * MOST_LEAVES, model.columns))
        self._splits: dict[int, list[tuple[int, float, bool, int]]] = {}
        for number, tree in enumerate(model.trees):
            self._descend(tree, number, 0, 0, np.zeros(model.columns))
        self.masks: dict[int, tuple[Floats, NDArray[np.uint16]]] = {}
        for column, splits in self._splits.items():
            thresholds = np.unique([split[1] for split in splits])
            masks = np.full((len(thresholds) + 2, len(model.trees)), _ALL, np.uint16)
            for number, threshold, gap_left, without_left in splits:
                above = np.searchsorted(thresholds, threshold) + 1
                masks[above : len(masks) - gap_left, number] &= without_left
            self.masks[column] = thresholds, masks

    def _descend(self, tree: Tree, number: int, node: int, leaf: int, effects: Floats) -> tuple[int, int]:
        """Returns the node and the leaf that follow this branch."""
        column = tree.feature[node]
        if column == LEAF:
            self.effects[number * MOST_LEAVES + leaf] = effects
            return node + 1, leaf + 1

        def into(child: int, first_leaf: int) -> tuple[int, int]:
            step = (np.arange(len(effects)) == column) * (tree.value[child] - tree.value[node])
            return self._descend(tree, number, child, first_leaf, effects + step)

        right, middle = into(node + 1, leaf)
        without_left = _ALL - (2**middle - 2**leaf)
        self._splits.setdefault(column, []).append(
            (number, tree.threshold[node], tree.gap_left[node], without_left)
        )
        return into(right, middle)
