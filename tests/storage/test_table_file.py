import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from storage import table_file
from storage.errors import RequestError
from storage.table_file import read_table

CLEAN = "rate,site,mos\n1200.5,Köln,3.25\n800,Bonn,\n15000,Köln,4.5\n"
WANTED = pd.DataFrame(
    {"rate": [1200.5, 800, 15000], "site": ["Köln", "Bonn", "Köln"], "mos": [3.25, None, 4.5]}
)


def read(folder, content, name="t.csv"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(folder / name).reset_index(drop=True)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Ratings of March,,\n\n" + CLEAN.replace("rate,site,mos", " Rate ,SITE,MOS") + ",,\n\n",
        CLEAN.replace("1200.5", '"1,200.5"').replace("15000", '"15,000"').replace("Bonn,", "Bonn,N/A"),
        "rate;site;mos\n1.200,5;Köln;3,25\n800;Bonn;\n15.000;Köln;4,5\nTotal;;7,75\n",
        CLEAN.replace("800,", "rate,site,mos\n800,"),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text):
    pd.testing.assert_frame_equal(read(tmp_path, text), WANTED)


def test_workbooks_and_parquet_read_the_same(tmp_path):
    WANTED.rename(columns=str.upper).to_excel(tmp_path / "t.xlsx", index=False, startrow=2)
    WANTED.to_parquet(tmp_path / "t.parquet")
    for name in ("t.xlsx", "t.parquet"):
        pd.testing.assert_frame_equal(read_table(tmp_path / name).reset_index(drop=True), WANTED)


def test_a_cell_merged_downwards_holds_for_each_row(tmp_path):
    pd.DataFrame({"film": ["a", "a", "b"], "run": [1, 2, 1], "mos": 3}).set_index(["film", "run"]).to_excel(
        tmp_path / "t.xlsx"
    )
    assert read_table(tmp_path / "t.xlsx")["film"].tolist() == ["a", "a", "b"]


@settings(max_examples=40)
@given(
    st.lists(st.floats(-1e6, 1e6).map(lambda value: round(value, 2)), min_size=2, max_size=8),
    st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", ","), ("\t", ".")]),
)
def test_numbers_survive_any_delimiter_and_decimal_mark(tmp_path_factory, values, marks):
    table = pd.DataFrame({"a": values, "b": values[::-1]})
    text = table.to_csv(index=False, sep=marks[0], decimal=marks[1])
    pd.testing.assert_frame_equal(read(tmp_path_factory.getbasetemp(), text), table)


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        ("a;b\n1.200;3\n800;4\n", "t.csv", "row 2: 1.200 in a could have a decimal or a thousands mark"),
        ("a,b\n" + "1,2\n" * 5 + "1,2O\n" + "3,4\n", "t.csv", "row 7: '2O' in b is not a number"),
        ("a,b\n1,2\n1,2,5\n3,4\n3,4\n", "t.csv", "row 3 has 3 cells"),
        ("a,A\n1,2\n", "t.csv", "more than one column is named a"),
        ("1,2\n3,4\n", "t.csv", "should name the columns"),
        ("a,b\n", "t.csv", "no rows"),
        ("", "t.csv", "no table"),
        (CLEAN.encode("cp1252"), "t.csv", "not text in UTF-8"),
        (CLEAN, "t.xlsx", "not a workbook"),
        (CLEAN, "t.parquet", "cannot be read"),
    ],
)
def test_a_wrong_or_ambiguous_table_is_refused_with_the_cause(tmp_path, content, name, cause):
    with pytest.raises(RequestError, match=cause):
        read(tmp_path, content, name)


def test_a_file_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(table_file, "MAX_BYTES", 10)
    with pytest.raises(RequestError, match="has over"):
        read(tmp_path, CLEAN)
