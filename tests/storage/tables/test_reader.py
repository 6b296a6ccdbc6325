import gzip

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook
from openpyxl.styles import Font

from storage.errors import InputError
from storage.tables import limits
from storage.tables.reader import read_table

CLEAN = "rate,site,mos\n1200.5,Köln,3.25\n800,Bonn,\n15000,Köln,4.5\n"
WANTED = pd.DataFrame(
    {"rate": [1200.5, 800, 15000], "site": ["Köln", "Bonn", "Köln"], "mos": [3.25, None, 4.5]}
)


def read(folder, content, name="t.csv"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(folder / name).rows.reset_index(drop=True)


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
        pd.testing.assert_frame_equal(read_table(tmp_path / name).rows.reset_index(drop=True), WANTED)


def test_a_cell_merged_downwards_holds_for_each_row(tmp_path):
    pd.DataFrame({"film": ["a", "a", "b"], "run": [1, 2, 1], "mos": 3}).set_index(["film", "run"]).to_excel(
        tmp_path / "t.xlsx"
    )
    assert read_table(tmp_path / "t.xlsx").rows["film"].tolist() == ["a", "a", "b"]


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
        (CLEAN, "t.parquet", "cannot be used"),
    ],
)
def test_a_wrong_or_ambiguous_table_is_refused_with_the_cause(tmp_path, content, name, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, content, name)


def read_with_notes(folder, text):
    (folder / "t.csv").write_text(text)
    table = read_table(folder / "t.csv")
    return table.rows, [note.removeprefix("t.csv: ") for note in table.notes]


LINKS = "link,kbps,mos\ngood,5000,4.5\npoor,1000,2.0\nfair,1500,2.6\n"


@pytest.mark.parametrize(
    "footer",
    [
        "Total,7500,9.1",
        "Mean,2500,3.03",
        "TOTAL:,7500,3.0",
        'Sum,"7,500",',
        "Total,7500 kbps",
        "average,,3.033",
    ],
)
def test_a_row_that_adds_up_is_left_out_and_named(tmp_path, footer):
    rows, notes = read_with_notes(tmp_path, f"{LINKS}{footer}\n")
    assert rows["kbps"].tolist() == [5000, 1000, 1500]
    assert notes == ["Row 5 is left out: it is a total or a mean of the rows above."]


@pytest.mark.parametrize(
    "more",
    [
        ["average,2400,3.03"],
        ["average,7500,9.1"],
        ["total,7500,4.0"],
        ["average,2500,3.03", "average,3000,3.5"],
    ],
)
def test_a_row_that_only_has_the_label_of_a_total_is_data(tmp_path, more):
    rows, notes = read_with_notes(tmp_path, LINKS + "\n".join(more))
    assert (len(rows), notes) == (3 + len(more), [])


def test_a_total_counts_the_rows_of_a_category_named_average(tmp_path):
    rows, notes = read_with_notes(tmp_path, f"{LINKS}average,3000,3.5\nTotal,10500,12.6\n")
    assert rows["link"].tolist() == ["good", "poor", "fair", "average"]
    assert notes == ["Row 6 is left out: it is a total or a mean of the rows above."]


def test_every_row_that_is_left_out_is_named(tmp_path):
    more = "Subtotal,7500,\nlink,kbps,mos\nbad,100,1.1\nSubtotal,100,\nGrand total,7600,\nMeasured in May\n"
    rows, notes = read_with_notes(tmp_path, f"Our links\n{LINKS}{more}")
    assert rows.index.tolist() == [3, 4, 5, 8]
    assert notes == [
        "Row 1 is left out: it is above the heading.",
        "Row 7 is left out: it is a repeat of the heading.",
        "Rows 6, 9, 10 are left out: each is a total or a mean of the rows above.",
        "Row 11 is left out: it is a note below the data.",
    ]


def test_none_is_a_category_except_among_numbers(tmp_path):
    table = read(tmp_path, "fault,ad,radio,rtt,jitter_ms\nnone,none,none,None,None\nloss,none,4g,30,None\n")
    assert table[["fault", "ad", "radio"]].to_numpy().tolist() == [["none"] * 3, ["loss", "none", "4g"]]
    assert table["rtt"].isna().tolist() == [True, False]
    assert table["jitter_ms"].isna().all()


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz", "t.parquet", "t.xlsx"])
@pytest.mark.parametrize(("limit", "size"), [("MAX_ROWS", 3), ("MAX_CELLS", 9), ("MAX_COLUMNS", 3)])
def test_a_table_may_reach_a_limit_but_not_pass_it(tmp_path, monkeypatch, name, limit, size):
    write = {"t.parquet": WANTED.to_parquet, "t.xlsx": WANTED.to_excel}.get(name, WANTED.to_csv)
    write(tmp_path / name, index=False)
    monkeypatch.setattr(limits, limit, size)
    assert len(read_table(tmp_path / name).rows) == 3
    monkeypatch.setattr(limits, limit, size - 1)
    with pytest.raises(InputError, match=f"over the limit of {size - 1} {limit[4:].lower()}"):
        read_table(tmp_path / name)


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz", "t.parquet"])
def test_the_limit_of_bytes_holds_for_the_unpacked_table(tmp_path, monkeypatch, name):
    table = pd.DataFrame({"a": ["x" * 1000] * 100, "b": 1})
    (table.to_parquet if name == "t.parquet" else table.to_csv)(tmp_path / name)
    monkeypatch.setattr(limits, "MAX_BYTES", 50_000)
    with pytest.raises(InputError, match="over the limit of 50,000 bytes"):
        read_table(tmp_path / name)


@pytest.mark.parametrize(
    ("filler", "cause"),
    [("\n", "blank lines up to line"), (",", "line 5 is over"), ('"\n",', "a row is over")],
)
def test_endless_filler_is_refused(tmp_path, filler, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, gzip.compress((CLEAN + filler * 1_100_000).encode()), "t.csv.gz")


def test_a_workbook_is_as_large_as_its_farthest_value(tmp_path):
    book = Workbook()
    for row in (["a", "b"], [1, 0.5]):
        book.active.append(row)
    book.active["B2"].number_format = "0%"
    book.active["AZ1048576"].font = Font(bold=True)
    book.save(tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx").rows.to_numpy().tolist() == [[1, 50]]
    book.active["AZ1048576"] = "x"
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="reaches to row 1,048,576 and column 52"):
        read_table(tmp_path / "t.xlsx")


@pytest.mark.parametrize("limit", ["MAX_WORKBOOK_CHARACTERS", "MAX_UNPACKED_WORKBOOK_BYTES"])
def test_a_workbook_is_measured_unpacked(tmp_path, monkeypatch, limit):
    pd.DataFrame({"a": ["x" * 1000] * 100, "b": 1}).to_excel(tmp_path / "t.xlsx")
    monkeypatch.setattr(limits, limit, 20_000)
    with pytest.raises(InputError, match="over the limit of 20,000"):
        read_table(tmp_path / "t.xlsx")


def test_a_sheet_that_is_not_read_is_named(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.concat([WANTED] * 10).to_excel(book, sheet_name="May", index=False)
        WANTED.head(1).to_excel(book, sheet_name="June", index=False)
    assert read_table(tmp_path / "t.xlsx").notes == (
        "t.xlsx: Only the sheet May is read, and not the much shorter June.",
    )
