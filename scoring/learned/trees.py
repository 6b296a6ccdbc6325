"""Evaluates a sum of small decision trees, by Lucchese et al.'s QuickScorer.

No tree is walked. A tree's leaves are numbered from left to right, and each is a bit in a mask. Wherever a
row goes right at a split, it cannot reach the leaves on that split's left. So one feature's value rules
out some leaves of every tree, which is looked up in a table. The row's leaf is the first that no feature
has ruled out.
"""

from functools import cached_property
from typing import Annotated, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import ConfigDict, Field, model_validator

from scoring.learned.files import ModelPart

Floats = NDArray[np.float64]
Masks = NDArray[np.uint16]

MAX_LEAVES = 16  # the bits of a mask
LEAF = -1  # in place of a feature
_ALL_LEAVES = 2**MAX_LEAVES - 1
_ROWS_PER_CHUNK = 2000


class Tree(ModelPart):
    """A binary tree as columns, with an entry for each node in preorder: a node, its left side, its right.

    Attributes:
        feature: The column that the node splits on, or LEAF.
        threshold: A value up to this goes left.
        missing_go_left: Whether a missing value goes left. The file calls it `gap_left`.
        value: The mean prediction for the training rows that reach the node.
    """

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    feature: Annotated[tuple[Annotated[int, Field(ge=LEAF)], ...], Field(max_length=2 * MAX_LEAVES - 1)]
    threshold: tuple[float, ...]
    missing_go_left: Annotated[tuple[bool, ...], Field(alias="gap_left")]
    value: tuple[float, ...]

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        lengths = set(map(len, (self.feature, self.threshold, self.missing_go_left, self.value)))
        # Count the places in the tree that still need a node, starting with the root's. Every node fills one,
        # and a split adds two. The count must reach 0 at the last node, and not before.
        open_places = np.cumsum([1, *(-1 if feature == LEAF else 1 for feature in self.feature)])
        if len(lengths) > 1 or open_places[-1] != 0 or not open_places[:-1].all():
            raise ValueError("its nodes make no tree")
        return self


class Trees(ModelPart):
    """Predicts `base` plus the value of one leaf of each tree, for rows that have `columns` numbers."""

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
        """The mean prediction for the training rows."""
        return self.base + sum(tree.value[0] for tree in self.trees)

    @property
    def effects(self) -> Floats:
        """For each leaf and column, how far the splits on that column moved the value from the root's."""
        return self._tables.effects

    def leaves(self, rows: Floats) -> NDArray[np.int32]:
        """Returns the leaf that each row reaches in each tree, as an index into `effects`."""
        reachable = np.full((len(rows), len(self.trees)), _ALL_LEAVES, np.uint16)
        for column, (thresholds, masks) in self._tables.masks.items():
            values = rows[:, column]
            # The last row of `masks` is for a missing value.
            reachable &= masks[np.where(np.isnan(values), -1, np.searchsorted(thresholds, values))]
        # The number of the lowest bit that is set is the count of the zeros below it.
        first_leaf = np.bitwise_count(~reachable & (reachable - np.uint16(1)))
        return np.asarray(first_leaf + np.arange(len(self.trees), dtype=np.int32) * MAX_LEAVES)

    def predict(self, rows: Floats) -> Floats:
        """Returns a prediction for each row. NaN is a missing value."""
        leaf_effects = self.effects.sum(axis=1)
        chunks = np.array_split(rows, len(rows) // _ROWS_PER_CHUNK + 1)
        summed_effects = np.hstack([leaf_effects[self.leaves(chunk)].sum(axis=1) for chunk in chunks])
        return np.asarray(self.mean + summed_effects)

    @cached_property
    def _tables(self) -> "_LookupTables":
        return _LookupTables(self)


class _TreeSplit(NamedTuple):
    """A split of the tree with the index `tree`. Its `mask` has every leaf but those on the split's left."""

    tree: int
    threshold: float
    missing_go_left: bool
    mask: int


class _LookupTables:
    """What evaluating `Trees` needs, worked out once.

    Attributes:
        effects: See `Trees.effects`.
        masks: For each column, its sorted thresholds and a table of the leaves that stay reachable.
            The table has a mask for each tree, in a row for each range that the thresholds make, and in
            a last row for a missing value.
    """

    def __init__(self, model: Trees) -> None:
        self.effects = np.zeros((len(model.trees) * MAX_LEAVES, model.columns))
        self._splits: dict[int, list[_TreeSplit]] = {}
        for tree_index, tree in enumerate(model.trees):
            self._visit(tree, tree_index, node=0, leaf=0, effects=np.zeros(model.columns))
        self.masks = {column: _masks(splits, len(model.trees)) for column, splits in self._splits.items()}

    def _visit(self, tree: Tree, tree_index: int, node: int, leaf: int, effects: Floats) -> tuple[int, int]:
        """Records the splits and the leaves' effects of the branch at `node`, whose first leaf is `leaf`.

        Returns the numbers of the node and of the leaf that come after this branch.
        """
        column = tree.feature[node]
        if column == LEAF:
            self.effects[tree_index * MAX_LEAVES + leaf] = effects
            return node + 1, leaf + 1

        def visit_child(child: int, first_leaf: int) -> tuple[int, int]:
            child_effects = effects.copy()
            child_effects[column] += tree.value[child] - tree.value[node]
            return self._visit(tree, tree_index, child, first_leaf, child_effects)

        right_child, first_right_leaf = visit_child(node + 1, leaf)
        left_leaves = 2**first_right_leaf - 2**leaf  # the bits from `leaf` to `first_right_leaf` - 1
        split = _TreeSplit(
            tree_index, tree.threshold[node], tree.missing_go_left[node], _ALL_LEAVES - left_leaves
        )
        self._splits.setdefault(column, []).append(split)
        return visit_child(right_child, first_right_leaf)


def _masks(splits: list[_TreeSplit], tree_count: int) -> tuple[Floats, Masks]:
    """Returns one column's entry of `_LookupTables.masks`."""
    thresholds = np.unique([split.threshold for split in splits])
    masks = np.full((len(thresholds) + 2, tree_count), _ALL_LEAVES, np.uint16)
    for split in splits:
        first_range_above = np.searchsorted(thresholds, split.threshold) + 1
        masks[first_range_above:-1, split.tree] &= split.mask
        if not split.missing_go_left:
            masks[-1, split.tree] &= split.mask
    return thresholds, masks
