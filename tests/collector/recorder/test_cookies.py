"""cookies.txt files with spaces between their fields."""

import pytest

from collector.errors import PlanError
from collector.recorder.cookies import Cookie, read_cookies


def read(folder, text):
    (folder / "cookies.txt").write_text(text)
    return read_cookies(folder / "cookies.txt")


@pytest.mark.parametrize("gap", ["\t", " ", "    ", " \t"])
@pytest.mark.parametrize("value", ["1", "two words", ""])
def test_any_white_space_separates_the_fields(tmp_path, gap, value):
    line = gap.join(["#HttpOnly_.example.com", "TRUE", "/a", "FALSE", "4102444800.6", "sid", value])
    assert read(tmp_path, line) == (Cookie("example.com", True, "/a", False, True, "sid", value),)


def test_a_spaced_line_that_lacks_a_field_is_refused(tmp_path):
    with pytest.raises(PlanError, match="line 1 lacks"):
        read(tmp_path, "example.com FALSE / FALSE sid 1")
