from types import SimpleNamespace

import pytest

from collector.recorder.capture.manifest_index import ManifestIndex
from collector.recorder.capture.request_matcher import RequestMatcher
from tests.viewing import exchange

BASE = "https://cdn.example/"
PLAYLIST = '#EXTM3U\n#EXT-X-KEY:METHOD=AES-128,URI="k"\n#EXTINF:2,\n1.ts\n#EXT-X-ENDLIST\n'


@pytest.mark.parametrize("status", [403, 0], ids=["refused", "never answered"])
def test_a_key_that_fails_keeps_its_role_though_nothing_was_appended(tmp_path, status):
    index = ManifestIndex()
    index.add(PLAYLIST, BASE + "a.m3u8", BASE + "a.m3u8", 0)
    key, segment = (
        exchange(BASE + "k", 1, 2, 0, "text/html", status=status),
        exchange(BASE + "1.ts", 1, 2, 32),
    )
    (tmp_path / "body").write_bytes(bytes(32))
    responses = SimpleNamespace(
        manifest_entry=lambda request: index.find(request.url), body_files={segment: tmp_path / "body"}
    )
    RequestMatcher(responses, []).update([key, segment], ["blob:1"])
    assert (key.known_role, segment.known_role) == ("key", "media")
