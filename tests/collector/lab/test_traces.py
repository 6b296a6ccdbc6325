import json
import zipfile

import pytest

from collector.derive.network.link_capacity import LinkCapacity
from collector.errors import PlanError
from collector.lab.links.traces import find_traces, read_trace
from tests.shared_data import shared_path

STEPS = ((0.5, 1500), (1, 0), (1, 2250))


def read(folder, text):
    (folder / "trace").write_text(text, encoding="utf-8")
    return read_trace(folder / "trace")


@pytest.mark.parametrize(
    "text",
    [
        "0 1.5\n0.5 0\n1.5 2.25",
        "# my trace\n10.0\t1.5\n\n10.5\t0\n# a remark\n11.5\t2.25\n",
        "\ufefftime,Mbit/s\r\n0,1.5\r\n0.5,0\r\n1.5,2.25\r\n,\r\n",
        'Drive test;\n"Zeit (s)";"Mbit/s"\n0;1,5\n0,5;0\n1,5;2,25',
        '"0","1,5"\n"0,5","0"\n"1,5","2,25"',
        "0 1,5\n0,5 0\n1,5 2,25",
        "time_ms,kbps\nms,-\n0,1500\n500,0\n1500,2250",
        "time,rate\nms,kbit/s\n0,1500\n500,0\n1500,2250",
        "time_ms, kbps\n0, 1500\n500, 0\n1500, 2250",
        "# time (ms)  rate (kbit/s)\n0 1500\n500 0\n1500 2250",
        "time_ms,kbps\n# note, run 2\n0,1500\n500,0\n1500,2250",
        "# timeMs rate_kb_s\n# recorded yesterday\n0 1500\n500 0\n1500 2250",
        "time_us,bits_per_second\n0,1500000\n500000,0\n1500000,2250000",
        "time (msec),bit rate (Mbps)\n0,1.5\n500,0\n1500,2.25",
        json.dumps([{"duration_ms": seconds * 1000, "bandwidth_kbps": kbps} for seconds, kbps in STEPS]),
    ],
)
def test_a_trace_reads_the_same_however_it_was_saved(tmp_path, text):
    assert read(tmp_path, text).steps == STEPS


@pytest.mark.parametrize(("text", "kbps"), [("1\n", 12_000), ("\n".join(map(str, range(4, 1001, 4))), 3000)])
def test_mahimahis_lines_are_packets(tmp_path, text, kbps):
    assert [rate for _, rate in read(tmp_path, text).steps] == pytest.approx(
        [kbps] * (10 if kbps == 3000 else 1)
    )


def test_a_drive_test_may_repeat_and_skip_seconds(tmp_path):
    rows = [
        f"2020.02.14_12.58.{second},B,{rate}"
        for second, rate in ((17, 5), (17, 5), (18, "-"), (20, 9), (19, 7))
    ]
    assert read(tmp_path, "\n".join(["Timestamp,Operatorname,DL_bitrate", *rows])).steps == (
        (2, 5),
        (1, 7),
        (1, 9),
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "at least two rows"),
        ("0 1\n0 2", "line 2: the time must rise"),
        ("0 1 2\n1 1 2", "two columns"),
        ("0;1,500\n1;2", "decimal comma or a thousands mark"),
        ("0 1\n1 fast", "'fast' is not a number"),
        ("0 2000000\n1 3000000", "are its units right"),
        ("15 1200.5\n2400 800\n5900 950", "steps last 3,128 s on average; are its units right"),
        ("0 1.5\n1000 2\n2000 1", "steps last 1,000 s on average"),
        ("time,rate\n0,2500\n1,1500", "carries 2,000 Mbit/s on average"),
        ("time_ms,rate\n0,2500\n1000,1500", "carries 2,000 Mbit/s on average"),
        pytest.param("".join(f"{ms} 2\n" for ms in range(0, 5000, 100)), "last 100 s", id="tenths"),
        ("0 1\n1 nan", "are its units right"),
        ("s,MB/s\n0,1\n1,1", "must be in bits"),
        ("s,rate_kB_s\n0,1\n1,1", "must be in bits"),
        ("rate_mbps,time_s\n1,0\n2,1", "must be its first column"),
        ("t,rate (packets/s)\n0,1\n1,1", "is not known"),
        ("t,rate\nn/a,1\n1,1\n2,1", "line 2: 'n/a' is not a number"),
        pytest.param(f'[{{"duration_ms": {"9" * 400}, "bandwidth_kbps": 1}}]', "cannot be used", id="huge"),
        ("0 0\n1 0", "carries nothing"),
        ("5\n3\n9", "rising milliseconds"),
        ('{"steps": []}', "a list of"),
        pytest.param("[" * 100_000, "cannot be used", id="nested"),
    ],
)
def test_a_wrong_trace_is_refused_with_the_cause(tmp_path, text, words):
    with pytest.raises(PlanError, match=words):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("text", "step"),
    [
        ("time_ms kbps\n15 1200.5\n2400 800", (2.385, 1200.5)),
        ("time_s mbps\n0 2000\n3600 1500", (3600, 2_000_000)),
        ("0 5\n120 1\n240 5", (120, 5000)),
        ("0 900\n1 700", (1, 900_000)),
    ],
)
def test_named_units_are_trusted_and_so_are_plausible_ones(tmp_path, text, step):
    assert read(tmp_path, text).steps[0] == step


def test_a_folder_or_a_zip_file_gives_its_traces(tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for name in ("set/b.txt", "set/a.txt", "set/.DS_Store", "__MACOSX/set/._a.txt", "README.md"):
            archive.writestr(name, "0 1\n1 2")
    assert [file.name for file in find_traces(tmp_path / "all.zip")] == ["a.txt", "b.txt"]
    (tmp_path / "source-1.csv").touch()
    assert [file.name for file in find_traces(tmp_path)] == ["a.txt", "b.txt", "source-1.csv"]
    assert read_trace(*find_traces(tmp_path / "all.zip/set/b.txt")).steps == ((1, 1000), (1, 2000))
    with pytest.raises(PlanError, match="no trace at"):
        find_traces(tmp_path / "all.zip/nonesuch")


@pytest.mark.parametrize(
    ("place", "count"),
    [("3Glogs", 86), ("4Glogs", 40), ("fcc", 100), ("5g-ireland/5G-production-dataset.zip", 83)],
)
def test_the_public_traces_are_read(place, count):
    traces = [read_trace(file) for file in find_traces(shared_path("data/traces", place))]
    assert len(traces) == count
    assert all(LinkCapacity(trace.steps).mean_kbps(0, 10_000) > 10 for trace in traces)
