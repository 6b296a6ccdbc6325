import numpy as np
import pytest

from modeling.data.load import load
from storage.errors import InputError
from tests.rated import waterloo
from tests.shared_data import shared_path


@pytest.mark.parametrize(
    ("name", "rows", "groups", "rated_by_viewers"),
    [
        ("waterloo-sqoe3", 450, {"content"}, True),
        ("waterloo-sqoe4", 1350, {"content"}, True),
        ("iqoe-raters", 14_400, {"viewer"}, True),
        ("p1203-open", 239, {"content"}, True),
        ("poqemon", 1543, {"viewer"}, True),
        ("amour-lab", 562, {"content", "viewer"}, True),
        ("aparat-20k", 20_411, {"time"}, False),
        ("aparat-db", 202, {"content", "time"}, False),
    ],
)
def test_each_public_set_is_read_as_it_is(name, rows, groups, rated_by_viewers):
    data = load(shared_path("data", name))
    assert (len(data.mos), set(data.groups) - {"session"}) == (rows, groups)
    assert (data.p1203 is not None) == rated_by_viewers
    assert data.features.filter(regex="score|mos|qof|^id|_id$|^trace|^content$").columns.empty


def test_p1203_does_on_sqoe3_what_the_reference_does():
    data = load(shared_path("data", "waterloo-sqoe3"))
    assert np.corrcoef(data.p1203, data.mos)[0, 1] == pytest.approx(0.834, abs=0.01)


def test_a_missing_or_broken_log_is_named(tmp_path):
    log = waterloo(tmp_path) / "streaming_logs" / "7.csv"
    log.write_text(log.read_text().replace("height", "tall"))
    with pytest.raises(InputError, match=r"7\.csv has no number for height"):
        load(tmp_path)
    log.unlink()
    with pytest.raises(InputError, match=r"7\.csv cannot be read"):
        load(tmp_path)
