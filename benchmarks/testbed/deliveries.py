"""Changes how a test site serves the same segments: live, redirected over two hosts, or encrypted."""

import re
import time
from collections.abc import Callable
from datetime import UTC, datetime

from cryptography.hazmat.primitives import padding
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from benchmarks.testbed.clips import SEGMENT_S
from benchmarks.testbed.site import Site, reply
from collector.lab.server import FileHandler

_HLS_TYPE = "application/vnd.apple.mpegurl"
_DASH_TYPE = "application/dash+xml"
_LIVE_WINDOW_SEGMENTS = 4
_SEGMENTS_IN_CLIP = 10


def live_hls(site: Site, age_s: Callable[[], float] | None = None) -> None:
    """Serves a sliding playlist of the TS segments, whose first window is there when the player joins.

    `age_s` says how far the playlist has advanced since then. By default it follows the clock.
    """

    def playlist(handler: FileHandler) -> None:
        advanced_s = age_s() if age_s else time.time() - site.first_media_request
        last = _LIVE_WINDOW_SEGMENTS + int(advanced_s / SEGMENT_S)
        first = max(last - _LIVE_WINDOW_SEGMENTS + 1, 1)
        lines = [
            "#EXTM3U",
            "#EXT-X-VERSION:3",
            f"#EXT-X-TARGETDURATION:{SEGMENT_S}",
            f"#EXT-X-MEDIA-SEQUENCE:{first}",
        ]
        lines += [
            f"#EXTINF:{SEGMENT_S},\n0-{number}.ts"
            for number in range(first, min(last, _SEGMENTS_IN_CLIP) + 1)
        ]
        reply(200, "\n".join([*lines, ""]).encode(), Content_Type=_HLS_TYPE)(handler)

    site.routes["/media_0.m3u8"] = playlist


def live_dash(site: Site) -> None:
    """Serves a dynamic manifest that never changes. The clock tells the player which segments exist."""

    def manifest(handler: FileHandler) -> None:
        reply(200, _dynamic_manifest(site).encode(), Content_Type=_DASH_TYPE)(handler)

    site.routes["/manifest.mpd"] = manifest


def live_dash_timeline(site: Site, age_s: Callable[[], float]) -> None:
    """Serves a dynamic manifest that lists only the segments so far, so that the player must reload it.

    `age_s` says how far the manifest has advanced since the player joined.
    """

    def manifest(handler: FileHandler) -> None:
        added = int(age_s() / SEGMENT_S)
        published = datetime.fromtimestamp(site.first_media_request + added * SEGMENT_S, UTC).isoformat()
        updates = f'type="dynamic" minimumUpdatePeriod="PT{SEGMENT_S}S" publishTime="{published}"'
        text = re.sub(
            r"(?s)(?<=<SegmentTimeline>).*?(?=</SegmentTimeline>)",
            lambda timeline: _first_segments(timeline[0], _LIVE_WINDOW_SEGMENTS + added),
            _dynamic_manifest(site).replace('type="dynamic"', updates),
        )
        reply(200, text.encode(), Content_Type=_DASH_TYPE)(handler)

    site.routes["/manifest.mpd"] = manifest


def _dynamic_manifest(site: Site) -> str:
    """Returns the site's DASH manifest, rewritten as that of a live stream."""
    began = datetime.fromtimestamp(
        site.first_media_request - _LIVE_WINDOW_SEGMENTS * SEGMENT_S, UTC
    ).isoformat()
    now = datetime.now(UTC).isoformat()
    text = (site.root / "manifest.mpd").read_text()
    live = f'type="dynamic" availabilityStartTime="{began}" suggestedPresentationDelay="PT6S"'
    text = re.sub(
        r'mediaPresentationDuration="[^"]*"',
        'timeShiftBufferDepth="PT30S"',
        text.replace('type="static"', live),
    )
    # Without this, a player asks a public time server.
    clock = f'<UTCTiming schemeIdUri="urn:mpeg:dash:utc:direct:2014" value="{now}"/></MPD>'
    return text.replace("</MPD>", clock)


def _first_segments(timeline: str, count: int) -> str:
    """Cuts the entries of a SegmentTimeline down to its first `count` segments."""
    entries = []
    for start, duration, repeats in re.findall(r'<S( t="\d+")? d="(\d+)"(?: r="(\d+)")?', timeline):
        entries += [f'<S{start} d="{duration}"/>', *[f'<S d="{duration}"/>'] * int(repeats or 0)]
    return "".join(entries[:count])


def redirected_over_two_hosts(site: Site) -> None:
    """Redirects the requests for TS segments to a.localhost and b.localhost by turns."""
    scheme, port = site.url.partition(":")[0], site.url.rpartition(":")[2]
    text = (site.root / "media_0.m3u8").read_text()
    for number, name in enumerate(re.findall(r"^0-\d+\.ts$", text, re.MULTILINE)):
        host = "b.localhost" if number % 2 else "a.localhost"
        site.routes[f"/go/{name}"] = reply(302, Location=f"{scheme}://{host}:{port}/{name}")
    _replace_file(site, "media_0.m3u8", re.sub(r"^0-", "/go/0-", text, flags=re.MULTILINE).encode())


def encrypted(site: Site) -> None:
    """Encrypts the TS segments with AES-128, with each one's number as its initialisation vector."""
    key = bytes(range(16))
    site.routes["/key"] = reply(200, key, Content_Type="application/octet-stream")
    for file in list(site.root.glob("0-*.ts")):
        padder = padding.PKCS7(128).padder()
        number = int(file.stem.removeprefix("0-"))
        cipher = Cipher(algorithms.AES(key), modes.CBC(number.to_bytes(16))).encryptor()
        _replace_file(site, file.name, cipher.update(padder.update(file.read_bytes()) + padder.finalize()))
    text = (site.root / "media_0.m3u8").read_text()
    _replace_file(
        site,
        "media_0.m3u8",
        text.replace("#EXTINF", '#EXT-X-KEY:METHOD=AES-128,URI="key"\n#EXTINF', 1).encode(),
    )


def _replace_file(site: Site, name: str, content: bytes) -> None:
    (site.root / name).unlink()  # it is a link into the cache
    (site.root / name).write_bytes(content)
