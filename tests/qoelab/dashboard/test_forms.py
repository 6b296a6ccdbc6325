import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qoelab.dashboard import quantities
from qoelab.dashboard.filter_form import FILTER_LABELS, FilterForm
from storage.errors import InputError
from storage.query.good import DEFAULT_THRESHOLDS
from storage.query.names import StoredNames
from tests.qoelab.dashboard.reading import follow, links_of, text_of, total_of

NAMES = StoredNames(["News", "a, b", "https://tv.example/1"], ["p1", "p2"], [], [], {"isp": ["A", "B"]})


def read(**texts):
    return FilterForm(texts.items(), (), NAMES, DEFAULT_THRESHOLDS)


@pytest.mark.parametrize(
    ("quantity", "texts", "value"),
    [
        (
            quantities.KBPS,
            ["3000", "3,000", "3 000 kbit/s", "3 Mbps", "3M", "3,0 MBit/s", "0.003 Gb/s"],
            3000,
        ),
        (quantities.PERCENT, ["1,5", "1.5%", "1,500 %"], 1.5),
        (quantities.MILLISECONDS, ["125ms", "0,125 s"], 125),
    ],
)
def test_numbers_are_read_as_people_type_them(quantity, texts, value):
    assert [quantity.parse(text) for text in texts] == [value] * len(texts)


@pytest.mark.parametrize("text", ["3 MB/s", "1,500 Mbps", "1.2.3", "3 ms", "nan", "3-5"])
def test_an_unclear_capacity_is_not_guessed(text):
    with pytest.raises(InputError, match=re.escape(text)):
        quantities.KBPS.parse(text)


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("target", "news ", ["News"]),
        ("target", "a, b", ["a, b"]),
        ("target", "tv.example/1,NEWS", ["https://tv.example/1", "News"]),
        ("probe", "p1, P2", ["p1", "p2"]),
        ("tag", "ISP = a, b", ["isp=A", "isp=B"]),
        ("tag", "B", ["isp=B"]),
        ("timezone", "new york", "America/New_York"),
        ("since", "Yesterday", "Yesterday"),
        ("stalled", "Yes", True),
    ],
)
def test_a_filter_is_understood(name, text, value):
    form = read(**{name: text})
    assert (getattr(form.query, name), form.errors, form.unknown_names) == (value, {}, {})


def test_yesterday_is_a_whole_day_in_the_chosen_zone():
    selection = read(since="yesterday", until="yesterday", timezone="Tokyo").query.parse(DEFAULT_THRESHOLDS)
    assert (selection.since.hour, (selection.until - selection.since).total_seconds()) == (15, 86_400)


@given(st.dictionaries(st.sampled_from(list(FILTER_LABELS)), st.text('01359,.="- dhe%\0', max_size=8)))
def test_each_text_is_understood_or_gets_a_message_at_its_field(texts):
    form = read(**texts)
    form.query.parse(DEFAULT_THRESHOLDS).conditions()
    assert form.errors.keys() | form.query.model_fields_set == {name for name in texts if texts[name].strip()}


@pytest.mark.parametrize("path", ["/", "/sessions", "/compare", "/report"])
def test_a_wrong_value_keeps_the_form_with_a_message_beside_it(visit, fleet, path):
    page = visit(fleet).get(f"{path}?since=soon&min_mos=4&max_mos=1,5&probe=probe-A")
    assert (page.status_code, re.findall(r'id="(\w+)-problem"', page.text)) == (400, ["since", "max_mos"])
    assert all(kept in page.text for kept in ('value="soon"', 'value="1,5"', 'value="probe-A" checked'))
    assert "MOS up to The least MOS is above the greatest." in text_of(page)


def test_a_misspelt_name_gets_names_to_choose_from(visit, fleet):
    client = visit(fleet)
    page = client.get("/sessions?probe=prbe-B&target=t1,t2&since=all")
    assert "No session has the probe “prbe-B”. Did you mean probe-B" in text_of(page)
    assert total_of(follow(client, page, "<bdi>probe-B")) == 480
    assert "no field called 'targt'" in text_of(client.get("/?targt=t1"))


def test_translate_answers_both_ways(visit, tmp_path):
    client = visit(tmp_path / "none.db")
    link = "/translate?throughput_kbps=3 Mbps&rtt_ms=80&loss_pct=0,1%25&device=mobile"
    forward = client.get(link)
    assert "On 3,000 kbit/s, 80 ms, 0.1% loss This is for the average viewer on a mobile" in text_of(forward)
    assert "hossfeld-2012-startup-delay" in forward.text
    assert "lab link" in follow(client, forward, "/sample/").text
    mean = re.search(r"MOS (\d\.\d\d)", text_of(forward))[1]
    for mos, verdict in (("1,5", "Yes, this link reaches"), ("5", "No, this link does not reach")):
        assert re.search(
            rf"{verdict} .* reach \d\.\d\d; the mean is {mean}", text_of(client.get(f"{link}&mos={mos}"))
        )
    grid = client.get("/translate?mos=3,5&device=mobile")
    assert ("5% loss 10 ms" in text_of(grid), "out of reach" in grid.text) == (True, True)
    assert "device=mobile" in links_of(grid, "rtt_ms=10")[0]
    for query, field in (
        ("mos=&rtt_ms=", "throughput_kbps"),
        ("mos=7", "mos"),
        ("mos=3&loss_pct=101", "loss_pct"),
    ):
        page = client.get(f"/translate?{query}")
        assert (page.status_code, re.findall(r'id="(\w+)-problem"', page.text)) == (400, [field])
