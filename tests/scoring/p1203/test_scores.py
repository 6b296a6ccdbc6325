import tracemalloc
from random import Random

import numpy as np
import pytest

from scoring.p1203 import DocumentError, score, score_batch
from scoring.p1203.model import standin_model
from scripts.standin_sessions import generate
from tests.scoring.p1203.builders import FLAT_MODEL, document, video


def test_a_score_does_not_depend_on_its_batch():
    random, model = Random(7), standin_model()
    documents = [generate(random) for _ in range(150)] + [{"O22": [3, 4]}, document([video(30_000)])]
    random.shuffle(documents)
    for given, batched in zip(documents, score_batch(documents, model), strict=True):
        np.testing.assert_equal(vars(batched), vars(score(given, model)))


def test_an_empty_batch():
    assert score_batch([]) == []


def test_a_batch_names_its_bad_document():
    with pytest.raises(DocumentError, match=r"documents\[1\]: I13.segments\[0\].fps"):
        score_batch([document(), document([video(fps=0)])])


def test_scores_are_read_only():
    with pytest.raises(ValueError, match="read-only"):
        score(document()).o22[0] = 1


def test_working_memory_does_not_grow_with_the_batch():
    def working_bytes(count):
        tracemalloc.start()
        results = score_batch([document([video(3000)]), document([video(2)])] * count, FLAT_MODEL)
        kept, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert len(results) == 2 * count
        return peak - kept

    assert working_bytes(100) < 1.5 * working_bytes(15)
