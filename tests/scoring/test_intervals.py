from hypothesis import given
from hypothesis import strategies as st

from scoring.intervals import contains, length_s, merged, overlapping, without

INTERVALS = st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)), max_size=6)


def cells(intervals):
    return {cell for start, end in intervals for cell in range(start, end)}


@given(INTERVALS, INTERVALS)
def test_unions_and_differences_agree_with_those_of_sets(first, second):
    rest = without(merged(first), merged(second, within=(5, 25)))
    assert cells(rest) == cells(first) - (cells(second) & cells([(5, 25)]))
    assert length_s(rest) == len(cells(rest))


@given(INTERVALS, st.integers(0, 30))
def test_lookups_agree_with_a_search_through_all(intervals, cell):
    union = merged(intervals)
    assert (
        contains(union, cell + 0.5)
        == (cell in cells(intervals))
        == bool(overlapping(union, (cell, cell + 1)))
    )
