"""The fault matrix reads frames and standstills from the pixels."""

import numpy as np
import pytest

from benchmarks.testbed import barcode
from benchmarks.testbed.clips import HIGH
from benchmarks.testbed.faults.truth import Standstill, find_standstills
from benchmarks.testbed.ground_truth import Sighting


def sightings(*runs):
    """Frames at 30 a second. Each run is the time of its first frame and its number of frames."""
    times = [start + index / 30 for start, count in runs for index in range(count)]
    return [Sighting(time, HIGH, frame) for frame, time in enumerate(times)]


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        pytest.param([(0, 300)], [], id="steady"),
        pytest.param([(0, 120), (6, 120)], [Standstill(4, 2)], id="one stall"),
        pytest.param([(0, 120)], [Standstill(4, 4, open_at_end=True)], id="never resumes"),
        pytest.param([(0, 120), (9, 60)], [Standstill(4, 4, open_at_end=True)], id="resumes after the end"),
        pytest.param([(0, 120), (8.05, 60)], [Standstill(4, 4)], id="resumes at the end"),
        pytest.param([(0, 270)], [], id="stalls after the end"),
        pytest.param([(0, 120), (5, 2), (6, 90)], [Standstill(4, 1.933)], id="two frames do not split"),
        pytest.param([(0, 120), (5, 3), (6, 90)], [Standstill(4, 1), Standstill(5.1, 0.9)], id="three do"),
    ],
)
def test_standstills_are_cut_at_the_end(runs, expected):
    assert list(find_standstills(sightings(*runs), zero=0, end=8)) == expected


@pytest.mark.parametrize("brightness", [1, 0.3])
@pytest.mark.parametrize(("scale", "other_scale"), [(1, 0.5), (0.5, 1)])
def test_barcode_is_read_only_at_its_own_scale_even_when_dimmed(scale, other_scale, brightness):
    page = np.full((180, 320), 128, np.uint8)
    picture = page[: int(180 * scale), : int(320 * scale)]
    barcode.paint(picture, stream=2, frame=1234)
    picture[:] = picture * brightness
    assert barcode.read(page, scale) == (2, 1234)
    assert barcode.read(page, other_scale) is None
