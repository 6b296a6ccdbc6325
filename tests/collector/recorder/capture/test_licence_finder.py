import base64
import json
import random
from collections import defaultdict
from urllib.parse import urlencode

import pytest

from collector.recorder.capture.clock import SessionClock
from collector.recorder.capture.licence_finder import LicenceFinder, carries
from collector.recorder.capture.network_log import NetworkLog

CHALLENGE = random.Random(1).randbytes(1501)
ENCODINGS = {
    "raw": lambda data: data,
    "JSON": lambda data: json.dumps({"token": "t", "spc": base64.b64encode(data).decode()}).encode(),
    "JSON with escaped slashes": lambda data: b'"%s"' % base64.b64encode(data).replace(b"/", rb"\/"),
    "a form": lambda data: urlencode({"spc": base64.b64encode(data)}).encode(),
    "base64url": lambda data: base64.urlsafe_b64encode(data).rstrip(b"="),
    "hex": lambda data: data.hex().encode(),
    "an array": lambda data: json.dumps(list(data), separators=(",", ":")).encode(),
}


class FakeDevTools:
    """Delivers requests, and answers `Network.getRequestPostData` with `post_data`."""

    def __init__(self, post_data=None):
        self.handlers, self.post_data = defaultdict(list), post_data
        self.network = NetworkLog(self, SessionClock())
        LicenceFinder(self, self.network, [CHALLENGE])

    def on(self, event, handler):
        self.handlers[event].append(handler)

    def send(self, method, session_id, on_result, **parameters):
        on_result(self.post_data)

    def request(self, url, **fields):
        request = {"url": url, "hasPostData": self.post_data is not None}
        event = {"requestId": "1", "timestamp": 0, "wallTime": 0, "type": "XHR", "request": request}
        for handler in self.handlers["Network.requestWillBeSent"]:
            handler(event | fields, "tab")
        return self.network.exchanges[-1].role, self.network.exchanges[-1].url


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_challenge_is_found_in_its_encodings_and_another_is_not(encoding):
    assert carries(ENCODINGS[encoding](CHALLENGE), CHALLENGE)
    assert not carries(ENCODINGS[encoding](CHALLENGE[::-1]), CHALLENGE)


def test_a_tiny_challenge_counts_only_as_a_whole_value():
    assert carries(b"\x08\x04", b"\x08\x04")
    assert carries(b'{"challenge":"CAQ="}', b"\x08\x04")
    assert not carries(b"beacon \x08\x04 CAQ=", b"\x08\x04")


@pytest.mark.parametrize(
    ("post_data", "role"),
    [
        ({"postData": base64.b64encode(CHALLENGE).decode(), "base64Encoded": True}, "licence"),
        ({"postData": CHALLENGE.decode("latin-1")}, "licence"),
        ({"postData": '{"event": "licence requested"}'}, "other"),
    ],
    ids=["base64", "Latin-1", "a beacon"],
)
def test_the_body_decides_and_not_the_address(post_data, role):
    assert FakeDevTools(post_data).request("https://drm.example/licence")[0] == role


def test_a_challenge_in_the_address_is_cut_from_it_and_a_redirect_keeps_the_role():
    text = base64.urlsafe_b64encode(CHALLENGE).decode()
    assert FakeDevTools().request(f"https://a.example/get?c={text}") == ("licence", "https://a.example/get")
    browser = FakeDevTools()
    assert browser.request(f"https://a.example/get/{text}") == ("licence", "https://a.example/")
    redirected = browser.request("https://b.example/x?token=1", redirectResponse={"status": 302})
    assert redirected == ("licence", "https://b.example/x")
