import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from qoelab.cli import app
from scoring import input_files
from scoring.p1203 import score
from scoring.p1203.model import FOREST_VARIABLE, STANDIN_NAME
from tests.scoring.p1203.builders import document, hide_package, install_package, video

FAKE_REFERENCE = """
import logging
__version__ = "0.1"

class P1203Standalone:
    def __init__(self, report):
        self.segment = report["I13"]["segments"][0]
        report["I23"]["stalling"].clear()

    def calculate_complete(self, print_intermediate=False):
        print("noise")
        logging.getLogger("itu").error("noise")
        if self.segment["codec"] != "h264":
            raise KeyError("unsupported codec")
        track = [4.0] * int(self.segment["duration"])
        mode = 1 if "frames" in self.segment else 0
        return {"O21": track, "O22": track, "O34": track, "O23": 5, "O35": 4, "O46": 1.234, "mode": mode}
"""


@pytest.fixture(autouse=True)
def _isolated(monkeypatch, tmp_path):
    monkeypatch.delenv(FOREST_VARIABLE, raising=False)
    hide_package(monkeypatch)
    monkeypatch.chdir(tmp_path)


def run(*arguments):
    return CliRunner().invoke(app, ["score", *arguments], catch_exceptions=False)


def write(name, *documents):
    Path(name).write_text("\n".join(map(json.dumps, documents)))
    return name


def records(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_json_has_a_line_per_input():
    short = document([video(10)], [], [(5, 1)])
    result = run(write("a.json", short), write("b.jsonl", document(), short), "--json")
    assert (result.exit_code, result.stderr) == (0, "")
    assert [record["source"] for record in records(result)] == ["a.json", "b.jsonl:1", "b.jsonl:2"]
    expected = score(short)
    assert records(result)[2] == {
        "source": "b.jsonl:2",
        "O21": [],
        "O22": expected.o22.tolist(),
        "O23": expected.o23,
        "O34": expected.o34.tolist(),
        "O35": expected.o35,
        "O46": expected.o46,
        "mos_model": STANDIN_NAME,
        "mos_scope": list(expected.scope),
    }


def test_text_shows_score_model_and_scope_and_keeps_outside_text_plain():
    given = document([video(codec="[red]x")])
    text = run(write("a\x1b[2J.json", given)).stdout
    assert f"MOS {score(given).o46:.2f}" in text
    assert STANDIN_NAME in text
    assert "[red]x was scored as h264" in text
    assert "\x1b" not in text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_files_as_people_save_them(encoding, newline):
    line = json.dumps({**document(), "note": "é\u2028"}, ensure_ascii=False)
    Path("a.JSONL").write_text(f"{line}\n\n  \n{line}\n", "utf-8-sig", newline=newline)
    Path("a.json").write_text(f"\n{line}\n", encoding, newline=newline)
    lines = records(run("a.JSONL", "a.json", "--json"))
    assert [record["source"] for record in lines] == ["a.JSONL:1", "a.JSONL:4", "a.json"]
    assert {record["O46"] for record in lines} == {score(document()).o46}


def test_a_bad_line_is_named_and_the_others_are_scored():
    result = run(write("a.jsonl", document(), document([video(bitrate=-5)]), document()), "--json")
    assert result.exit_code == 2
    assert "a.jsonl:2: I13.segments[0].bitrate must be" in result.stderr
    assert [record["source"] for record in records(result)] == ["a.jsonl:1", "a.jsonl:3"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "cannot be read"),
        (b" \n", "the file is empty"),
        (b'{\n"a": }', "not valid JSON at line 2, column 6"),
        (b"{}\n{}", "go in a .jsonl file"),
        (b'{"a": "\xe9"}', "save it as UTF-8"),
        (b"[" * 100_000, "nested too deeply"),
        (b"1" * 10_000, "thousands of digits"),
        (b" " * 200_000 + b"{}", "over the limit of 200,000 bytes"),
        (b'{"O22": [NaN]}', "got nan"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_its_cause(content, cause, monkeypatch):
    monkeypatch.setattr(input_files, "MAX_BYTES", 200_000)
    if content is not None:
        Path("a.json").write_bytes(content)
    result = run("a.json", "--json")
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr.startswith("qoelab: a.json")
    assert cause in result.stderr


def test_unusable_trees_stop_the_command(monkeypatch):
    monkeypatch.setenv(FOREST_VARIABLE, "nowhere")
    result = run(write("a.json", document()))
    assert (result.exit_code, result.stdout) == (2, "")
    assert FOREST_VARIABLE in result.stderr


def test_windows_are_marked_non_standard():
    name = write("a.json", document([video(1200)], stalls=[(700, 30)]))
    [record] = records(run(name, "--window", "300", "--json"))
    assert [window["O23"] < 5 for window in record["windows"]] == [False, False, True, False]
    assert "does not define" in record["windows"][0]["mos_scope"][0]
    assert "windows (non-standard)" in run(name, "--window", "300").stdout
    assert run(name, "--window", "0").exit_code == 2
    assert "cannot be combined" in run(name, "--window", "300", "--reference").stderr


def test_a_missing_reference_prints_the_install_line():
    result = run(write("a.json", document()), "--reference")
    assert result.exit_code == 2
    assert 'pip install ".[itu]"' in result.stderr


def test_the_reference_brings_its_own_scores_and_modes(tmp_path, monkeypatch):
    install_package(tmp_path, monkeypatch, FAKE_REFERENCE)
    result = run(write("a.json", document([video(frames=[{}])], stalls=[(0, 1)])), "--reference", "--json")
    [record] = records(result)
    assert (record["O46"], record["mos_model"], record["mos_scope"]) == (1.234, "itu-p1203-0.1-mode1", [])
    assert result.stderr == ""


@pytest.mark.parametrize(
    ("stalls", "words"),
    [
        ([(10, 2), (40.4, 2)], "moved every stall 10 s earlier"),
        ([(0, 1), (40.4, 20)], "dropped stalling after second 40"),
        ([(0, 1), (90, 20)], "dropped stalling after second 40"),
        ([(0, 1), (30, 1), (10, 1)], "out of order"),
    ],
)
def test_the_references_faults_are_in_the_scope(tmp_path, monkeypatch, stalls, words):
    install_package(tmp_path, monkeypatch, FAKE_REFERENCE)
    [record] = records(run(write("a.json", document([video(40.4)], stalls=stalls)), "--reference", "--json"))
    [sentence] = record["mos_scope"]
    assert words in sentence


def test_input_that_the_reference_refuses_gives_a_message(tmp_path, monkeypatch):
    install_package(tmp_path, monkeypatch, FAKE_REFERENCE)
    result = run(write("a.json", document([video(codec="vp9")])), "--reference")
    assert result.exit_code == 2
    assert "a.json: itu-p1203 cannot score this: KeyError: 'unsupported codec'" in result.stderr


def test_each_model_and_mode_names_itself():
    frames = [{"frameType": "P", "frameSize": 9000, "qpValues": [30]}] * 60
    file = write("a.json", document([video(2, frames=frames, qp=30)]))
    names = {
        "--mode 1": "p1203-mode1-standin-v1",
        "--model p1203 --mode 3": "p1203-mode3-standin-v1",
        "--model avqbits": "avqbits-mode0-standin-v1",
        "--model avqbits --mode 3": "avqbits-mode3-standin-v1",
        "--model extended --window 30": "qoelab-extended-v1",
    }
    results = [records(run(file, "--json", *options.split()))[0] for options in names]
    assert [result["mos_model"] for result in results] == list(names.values())
    assert len({result["O46"] for result in results}) == len(names)
    extended = results[-1]
    assert extended["extended_mos"] == extended["O46"] == extended["windows"][0]["O46"]
    assert (
        f"extended MOS {extended['O46']:.2f} (scale 1 to 5, from QP"
        in run(file, "--model", "extended").stdout
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--mode 2", "--mode must be 0, 1 or 3"),
        ("--model vmaf", "is not one of"),
        ("--model extended --mode 3", "has no --mode"),
        ("--reference --mode 1", "cannot be combined with --reference"),
        ("--mode 1", "frames must be a list"),
    ],
)
def test_a_wrong_model_or_mode_is_bad_usage(options, message):
    result = run(write("a.json", document()), *options.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
