"""What the server sees of the viewer, and what is stored of it."""

import base64
import gzip
import json
from datetime import datetime
from urllib.parse import urlsplit

import pytest

from benchmarks.testbed.cases import page
from benchmarks.testbed.clips import NTSC
from benchmarks.testbed.packaging import package
from benchmarks.testbed.site import reply, site
from collector.lab.server import FileHandler
from storage.codec import pack

pytestmark = [pytest.mark.alone, pytest.mark.slow]

REQUIRED = {
    "request": {
        "method",
        "url",
        "httpVersion",
        "cookies",
        "headers",
        "queryString",
        "headersSize",
        "bodySize",
    },
    "response": {
        "status",
        "statusText",
        "httpVersion",
        "cookies",
        "headers",
        "content",
        "redirectURL",
        "headersSize",
        "bodySize",
    },
    "timings": {"send", "wait", "receive"},
    "cache": set(),
}


def test_secrets_reach_their_own_host_only_and_are_never_stored(probe, served, tmp_path):
    (cookies := tmp_path / "cookies.txt").write_text("127.0.0.1\tFALSE\t/\tFALSE\t0\tlogin\tSECRET-file\n")
    stranger = served.url.replace("127.0.0.1", "a.localhost")
    markup = f"""<title>{served.url}/?token=SECRET-title</title>
        <img src="/away"><img src="{stranger}/pixel?sig=SECRET-img">
        <video src="master.m3u8?hdnts=exp=1~hmac=SECRET-src" width=640></video>"""
    served.routes["/in"] = reply(302, Location="/page?auth=SECRET-redirect", Set_Cookie="sid=SECRET-set")
    served.routes["/page"] = reply(200, markup.encode(), Content_Type="text/html", X_Session="SECRET-header")
    served.routes["/away"] = reply(302, Location=f"{stranger}/landed")
    url = served.url.replace("//", "//me:SECRET-login@") + "/in?key=SECRET-url"
    session = probe.measure(url, "--cookies", str(cookies), "--header", "X-Api-Key: SECRET-option")

    assert session["status"] == "ok"
    segment = next(hit for hit in served.hits if hit.path.endswith("0-1.m4s"))
    assert segment.headers["X-Api-Key"] == "SECRET-option"
    assert set(segment.headers["Cookie"].split("; ")) == {"login=SECRET-file", "sid=SECRET-set"}
    elsewhere = [hit for hit in served.hits if hit.headers["Host"].startswith("a.localhost")]
    assert ["X-Api-Key" in hit.headers for hit in elsewhere] == [False, False]
    stored = (probe.folder / "qoelab.db").read_bytes() + gzip.decompress(pack(probe.recording))
    assert b"SECRET" not in stored + json.dumps(session).encode()


def test_the_har_is_valid_and_holds_what_the_server_sent(probe, served):
    session = probe.measure(served.url + page("workerFetch", layout="twiceFramed"), "--display", "1920x1080")
    assert (session["viewport_width_px"], session["viewport_height_px"]) == (1920, 1080)
    log = probe.recording.har["log"]
    assert (log["version"], log["pages"][0]["pageTimings"]["onLoad"]) == ("1.2", session["page_load_ms"])
    sizes = {}
    for entry in log["entries"]:
        assert all(entry[part].keys() >= keys for part, keys in REQUIRED.items())
        assert datetime.fromisoformat(entry["startedDateTime"]).tzinfo
        assert all(entry["timings"][phase] >= 0 for phase in REQUIRED["timings"])
        assert entry["time"] == pytest.approx(
            sum(ms for phase, ms in entry["timings"].items() if ms > 0 and phase != "ssl")
        )
        sizes[urlsplit(entry["request"]["url"]).path] = entry["response"]["content"]["size"]
    sent = {
        hit.path: (served.root / hit.path[1:]).stat().st_size
        for hit in served.hits
        if hit.path.endswith(".m4s")
    }
    assert len(sent) == 22
    assert {path: sizes.get(path) for path in sent} == sent
    assert session["media_bytes"] == sum(sent.values())
    assert 0 < session["ttfb_ms"] <= session["document_received_ms"] < session["page_load_ms"]
    assert min(session["css_load_ms"], session["js_load_ms"], session["html_load_ms"]) > 0


def test_a_phone_at_an_address_that_does_not_say_what_it_is(probe, served):
    served.routes["/stream"] = reply(
        200, (served.root / "master.m3u8").read_bytes(), Content_Type="application/x-mpegURL"
    )
    session = probe.measure(f"{served.url}/stream", "--device", "mobile", "--display", "1920x1080")
    assert (session["status"], session["device"], session["delivery"]) == ("ok", "mobile", "hls")
    assert (session["viewport_width_px"], session["viewport_height_px"]) == (1920, 1080)
    assert all("Mobile" in hit.headers["User-Agent"] for hit in served.hits)


def test_a_proxy_with_a_login_carries_everything_and_no_delay_is_made_up(probe, served):
    login = "Basic " + base64.b64encode(b"me:p@ss").decode()

    def as_proxy(handler):
        if handler.headers["Proxy-Authorization"] != login:
            return reply(407, Proxy_Authenticate='Basic realm="proxy"')(handler)
        return FileHandler.do_GET(handler)

    served.routes.update({f"/{file.name}": as_proxy for file in served.root.iterdir()})
    proxy = served.url.replace("//", "//me:p%40ss@")
    session = probe.measure(
        "http://video.localhost/manifest.mpd", "--proxy", proxy, "--user-agent", "Probe/1"
    )
    assert (session["status"], session["player"], session["rtt_ms"], session["pings"]) == (
        "ok",
        "dashjs",
        None,
        [],
    )
    assert "proxy" in session["unknown"]["rtt_ms"]
    assert {hit.headers["User-Agent"] for hit in served.hits if "video.localhost" in hit.path} == {"Probe/1"}


def test_a_bare_file_that_is_redirected_to_another_host(probe):
    with site(package("mp4, index last", NTSC)) as served:
        served.routes["/moved.mp4"] = reply(
            302, Location=served.url.replace("127.0.0.1", "a.localhost") + "/video.mp4"
        )
        session = probe.measure(f"{served.url}/moved.mp4")
    assert (session["status"], session["media_host"], session["video_fps"]) == ("ok", "a.localhost", 29.97)
