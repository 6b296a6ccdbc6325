import copy
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scoring.p1203 import DocumentError, score
from tests.scoring.p1203.builders import FLAT_MODEL, audio, document, video


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([], r"the input must be an object, got \[\]"),
        ({}, "no video"),
        ({"I13": {"segments": "x"}}, "I13.segments must be a list, got 'x'"),
        ({"I13": {"segments": [3]}}, r"I13.segments\[0\] must be an object, got 3"),
        (document([video(), video(bitrate=4_800_000)]), r"I13.segments\[1\].bitrate .* kbit/s, got 4800000"),
        (document([video(resolution="426x240", bitrate=150_000)]), "kbit/s, got 150000"),
        (document(audios=[audio(bitrate=128_000)]), r"I11.segments\[0\].bitrate .* got 128000"),
        (document([video(bitrate=0)]), "bitrate .* got 0"),
        (document([video(bitrate=math.nan)]), "bitrate .* got nan"),
        (document([video(bitrate="4800")]), "bitrate .* got '4800'"),
        (document([video(fps=True)]), "fps .* got True"),
        (document([video(fps=None)]), "fps .* got nothing"),
        (document([video(-1)]), "duration .* got -1"),
        (document([video(1e12)]), "duration .* 86,400 s, got 1000000000000"),
        (document([video(80_000)] * 2, []), "at most 86,400 s, got 160,000"),
        (document([video(0.9)], []), "I13.segments must hold at least 1 s"),
        (document([video(0.01)], []), "I13.segments must hold at least 1 s"),
        (document(audios=[audio(0.5)]), "I11.segments must hold at least 1 s"),
        (document([video(resolution="1080p")]), "resolution .* got '1080p'"),
        (document([video(resolution="0x1080")]), "resolution .* got '0x1080'"),
        (document([video(codec=264)]), "codec .* got 264"),
        (document(display=[1920, 1080]), "IGen.displaySize must be a size"),
        (document(stalls=[(1,)]), r"I23.stalling\[0\] must be a pair"),
        (document(stalls=[(1, -2)]), r"I23.stalling\[0\] duration .* got -2"),
        (document(stalls=[(math.inf, 2)]), "position .* got inf"),
        ({"O22": [4, 80]}, r"O22\[1\] must be a number from 1 to 5 .* got 80"),
        ({"O22": [4] * 200_001}, "at most 200,000 entries"),
    ],
)
def test_a_refusal_names_field_and_value(given, message):
    with pytest.raises(DocumentError, match=message):
        score(given, FLAT_MODEL)


def test_numpy_numbers_and_empty_segments_are_accepted():
    odd = document([video(0, bitrate=1), video(np.float32(60), bitrate=np.int64(4800))], [audio()])
    result = score(odd, FLAT_MODEL)
    assert (result.o46, result.scope) == (score(document(), FLAT_MODEL).o46, ())


def test_the_document_is_left_unchanged():
    given = document([video(12.4, codec="av1")], stalls=[(12.4, 1), (3, 0), (1, 1)])
    before = copy.deepcopy(given)
    score(given, FLAT_MODEL)
    assert given == before


def places(value):
    for key, child in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(child, dict | list):
            yield from places(child)


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(
    st.data(),
    st.none() | st.floats() | st.integers() | st.text(max_size=4) | st.sampled_from([[], {}, [[]], 10**400]),
)
def test_any_value_anywhere_is_scored_or_refused(data, value):
    given = document([video(5, representation=1), video(5, representation=1)], stalls=[(0, 1), (5, 2)])
    options = list(places(given))
    parent, key = options[data.draw(st.integers(0, len(options) - 1))]
    parent[key] = value
    try:
        result = score(given, FLAT_MODEL)
    except DocumentError:
        return
    assert 1 <= result.o46 <= 5
