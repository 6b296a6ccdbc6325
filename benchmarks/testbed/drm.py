"""Serves a clip that is encrypted with CENC, and a ClearKey licence server that can misbehave."""

import base64
import contextlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from http import HTTPStatus
from pathlib import Path
from uuid import UUID

import av

from benchmarks.testbed.clips import SEGMENT_S, SILENT
from benchmarks.testbed.site import Site, reply, site
from collector.lab.server import FileHandler, serve

KEY_ID = bytes(range(16, 32))
KEY = bytes(range(64, 80))
_PROTECTION = f"""
    <ContentProtection schemeIdUri="urn:mpeg:dash:mp4protection:2011" value="cenc"
        xmlns:cenc="urn:mpeg:cenc:2013" cenc:default_KID="{UUID(bytes=KEY_ID)}"/>
    <ContentProtection schemeIdUri="urn:uuid:e2719d58-a985-b3c9-781a-b030af78d30e" value="ClearKey1.0"/>"""
_SETUP = {
    "shaka": """const player = new shaka.Player();
        player.configure({ drm: { servers: { "org.w3.clearkey": server } } });
        player.attach(v).then(() => player.load("/manifest.mpd"));""",
    "dashjs": """const player = dashjs.MediaPlayer().create();
        player.setProtectionData({ "org.w3.clearkey": { serverURL: server } });
        player.initialize(v, "/manifest.mpd", true);""",
}


@dataclass
class LicenceServer:
    """Answers each challenge after `delay_s`: with `licence` if `status` is 200, and otherwise with nothing.

    Attributes:
        challenges: The bodies of the requests so far.
    """

    status: int = HTTPStatus.OK
    delay_s: float = 0.0
    licence: bytes = field(default_factory=lambda: _licence())
    url: str = ""
    challenges: list[bytes] = field(default_factory=list)


def in_base64url(data: bytes) -> str:
    """Returns bytes as ClearKey writes them."""
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


@contextlib.contextmanager
def protected_site(server: LicenceServer, *, clear_segments: int = 0) -> Iterator[Site]:
    """Yields a site with an encrypted DASH stream, and runs `server` on another port.

    The pages /shaka and /dashjs play the stream. Its first `clear_segments` need no licence.
    """
    with site() as served, serve(served.root, None, _handler_class(server)) as origin:
        # Nothing in this address says that it is a licence server's.
        server.url = f"{origin.url}/api/v2"
        _write_stream(served.root, clear_segments)
        for player, setup in _SETUP.items():
            page = f"""<video id=v autoplay width=320></video><script src="/{player}.js"></script>
                <script>const server = "{server.url}?viewer=alice"; {setup}</script>"""
            served.routes[f"/{player}"] = reply(200, page.encode(), Content_Type="text/html")
        yield served


def _licence() -> bytes:
    return json.dumps(
        {"keys": [{"kty": "oct", "kid": in_base64url(KEY_ID), "k": in_base64url(KEY)}]}
    ).encode()


def _handler_class(server: LicenceServer) -> type[FileHandler]:
    cors = {"Access_Control_Allow_Origin": "*", "Access_Control_Allow_Headers": "*"}

    class Handler(FileHandler):
        def do_OPTIONS(self) -> None:  # noqa: N802
            reply(HTTPStatus.NO_CONTENT, b"", **cors)(self)

        def do_POST(self) -> None:  # noqa: N802
            server.challenges.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.server.closing.wait(server.delay_s)
            body = server.licence if server.status == HTTPStatus.OK else b""
            reply(server.status, body, Content_Type="application/octet-stream", **cors)(self)

    return Handler


def _write_stream(folder: Path, clear_segments: int) -> None:
    """Writes manifest.mpd, with a period of clear segments, if any, before that of the encrypted ones."""
    encryption = f"encryption_scheme=cenc-aes-ctr:encryption_key={KEY.hex()}:encryption_kid={KEY_ID.hex()}"
    clear_s = clear_segments * SEGMENT_S
    periods = []
    if clear_segments:
        _write_segments(folder, "clear", {})
        periods.append(_period("clear", 0, ""))
    _write_segments(folder, "cenc", {"format_options": encryption})
    periods.append(_period("cenc", clear_s, _PROTECTION))
    (folder / "manifest.mpd").write_text(
        f"""<MPD xmlns="urn:mpeg:dash:schema:mpd:2011" profiles="urn:mpeg:dash:profile:isoff-live:2011"
        type="static" minBufferTime="PT2S" mediaPresentationDuration="PT{clear_s + SILENT.seconds}S">
        {"".join(periods)}</MPD>"""
    )


def _period(name: str, start_s: int, protection: str) -> str:
    return f"""<Period id="{name}" start="PT{start_s}S"><AdaptationSet mimeType="video/mp4">{protection}
        <Representation id="{name}" codecs="avc1.64001e" bandwidth="{SILENT.kbps * 1000}"
            width="{SILENT.width}" height="{SILENT.height}">
        <SegmentTemplate duration="{SEGMENT_S}" initialization="{name}.mp4" media="{name}-$Number$.m4s"/>
        </Representation></AdaptationSet></Period>"""


def _write_segments(folder: Path, name: str, options: dict[str, str]) -> None:
    options = options | {
        "seg_duration": str(SEGMENT_S),
        "init_seg_name": f"{name}.mp4",
        "media_seg_name": f"{name}-$Number$.m4s",
    }
    with (
        av.open(str(SILENT.file)) as source,
        av.open(str(folder / f"{name}.mpd"), "w", options=options) as output,
    ):
        copy = output.add_stream_from_template(source.streams.video[0], opaque=True)
        for packet in source.demux(video=0):
            if packet.size:
                packet.stream = copy
                output.mux(packet)
