import os
import subprocess
import sys


def test_a_letter_that_the_locale_lacks_is_printed_as_an_escape(tmp_path):
    config = (
        '[probe]\nname = "Köln"\n[[targets]]\nname = "a"\nurl = "http://127.0.0.1/a.mp4"\nevery = "10m"\n'
    )
    (tmp_path / "qoelab.toml").write_text(config, encoding="utf-8")
    ascii_locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    result = subprocess.run(
        [sys.executable, "-m", "collector", tmp_path / "qoelab.toml", "--check"],
        env=os.environ | ascii_locale,
        capture_output=True,
        check=True,
    )
    assert rb"K\xf6ln" in result.stdout
