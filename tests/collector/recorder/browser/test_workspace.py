"""Where a session's files go when the browser is a snap, which cannot share /tmp with us."""

import tempfile
from pathlib import Path

import pytest

from collector.daemon.worker.cleanup import remove_orphans
from collector.recorder.browser.workspace import Workspace, workspace_root

# The last lines of the script that Ubuntu installs as /usr/bin/chromium-browser.
UBUNTU_WRAPPER = """#!/bin/sh
if ! [ -x /snap/bin/chromium ]; then
    exit 1
fi
exec /snap/bin/chromium "$@"
"""


def program(path, text):
    path.write_text(text)
    path.chmod(0o755)
    return path


@pytest.fixture(params=["command", "link to the command", "wrapper"])
def snap_folder(request, tmp_path, monkeypatch):
    """Installs an imitation of the snap in one of the ways to start it, and returns its shared folder."""
    (tmp_path / "chromium").symlink_to(program(tmp_path / "snap", ""))
    (tmp_path / "chrome").symlink_to("chromium")
    program(tmp_path / "chromium-browser", UBUNTU_WRAPPER)
    name = {"command": "chromium", "link to the command": "chrome", "wrapper": "chromium-browser"}
    monkeypatch.setenv("QOELAB_CHROME", str(tmp_path / name[request.param]))
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    return tmp_path / "home" / "snap" / "chromium" / "common"


def test_a_snap_gets_a_workspace_that_both_sides_see_and_that_is_removed(snap_folder):
    with Workspace() as workspace:
        assert list(snap_folder.iterdir()) == [workspace.folder]
        (workspace.folder / "profile").mkdir()
    assert list(snap_folder.iterdir()) == []


def test_what_a_killed_session_left_in_a_snaps_folder_is_removed(snap_folder):
    (snap_folder / "qoelab-1234-abcd" / "profile").mkdir(parents=True)
    (snap_folder / "chromium").mkdir()
    remove_orphans("qoelab-1234-")
    assert [path.name for path in snap_folder.iterdir()] == ["chromium"]


@pytest.mark.parametrize("name", ["chromium", "missing"])
def test_any_other_browser_works_in_the_temporary_folder(tmp_path, monkeypatch, name):
    program(tmp_path / "chromium", '#!/bin/sh\nexec /usr/lib/chromium/chromium "$@"\n')
    monkeypatch.setenv("QOELAB_CHROME", str(tmp_path / name))
    assert workspace_root() == Path(tempfile.gettempdir())
