"""Small HARs and manifests."""

import base64
import json
from datetime import UTC, datetime, timedelta

from collector.har_import.importer import read_recordings
from collector.har_import.inspection import inspect_file
from collector.har_import.options import ViewingOptions, load_manifests
from collector.har_import.session import derive_imported
from scoring.p1203.model import standin_model
from storage.imported import Hints

START = datetime(2024, 5, 1, 12, tzinfo=UTC)
CDN = "https://cdn.test/film/"
MASTER = """#EXTM3U
#EXT-X-STREAM-INF:BANDWIDTH=600000,RESOLUTION=640x360,FRAME-RATE=25,CODECS="avc1.4d401e"
low/index.m3u8
#EXT-X-STREAM-INF:BANDWIDTH=2500000,RESOLUTION=1280x720,FRAME-RATE=25,CODECS="avc1.4d401f"
high/index.m3u8
"""


def playlist(count=5, first=0, end="#EXT-X-ENDLIST"):
    segments = "".join(f"#EXTINF:4,\ns{number}.m4s\n" for number in range(first, first + count))
    return f"#EXTM3U\n#EXT-X-MEDIA-SEQUENCE:{first}\n{segments}{end}\n"


def mpd(periods, attributes='mediaPresentationDuration="PT20S"'):
    return f'<MPD xmlns="urn:mpeg:dash:schema:mpd:2011" {attributes}>{periods}</MPD>'


def period(addressing, attributes="", more=""):
    return (
        f'<Period {attributes}><AdaptationSet mimeType="video/mp4" frameRate="25" codecs="avc1.4d401e">'
        f'<Representation id="v" width="640" height="360" bandwidth="500000">{addressing}</Representation>'
        f"</AdaptationSet>{more}</Period>"
    )


def entry(path, start_s, took_s=0.5, size=250_000, *, body=None, status=200, sent=None, got=None, **response):
    content = {"size": size if body is None else len(body), "mimeType": response.pop("mime", "")}
    if isinstance(body, bytes):
        content |= {"text": base64.b64encode(body).decode(), "encoding": "base64"}
    elif body:
        content["text"] = body
    return {
        "startedDateTime": (START + timedelta(seconds=start_s)).isoformat(),
        "time": took_s * 1000,
        "request": {"method": "GET", "url": path if "://" in path else CDN + path, "headers": _pairs(sent)},
        "response": {"status": status, "headers": _pairs(got), "content": content, "bodySize": -1} | response,
        "timings": {"send": 0, "wait": 0, "receive": took_s * 1000},
    }


def _pairs(headers):
    return [{"name": name, "value": value} for name, value in (headers or {}).items()]


def hls_entries(*, bodies=True):
    texts = {"master.m3u8": MASTER, "low/index.m3u8": playlist(), "high/index.m3u8": playlist()}
    return [entry(path, 0, 0.1, len(text), body=text if bodies else None) for path, text in texts.items()]


def steady(count=5):
    """The first segment is there after 1 s, and the rest in good time."""
    return [entry(f"low/s{number}.m4s", 0.5 + number) for number in range(count)]


def write_har(folder, entries, until_s=60, pages=()):
    beacon = [entry("https://stats.test/bye", until_s, 0, 1)] if until_s else []
    file = folder / "log.har"
    file.write_text(json.dumps({"log": {"version": "1.2", "pages": pages, "entries": [*entries, *beacon]}}))
    return file


def write_manifests(folder, texts):
    for name, text in texts.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    return [folder / name for name in texts]


def recording_of(file, manifests=(), **hints):
    (recording,), _ = read_recordings(file, load_manifests(manifests), Hints(**hints), ViewingOptions())
    return recording


def sessions_of(file, manifests=(), **hints):
    recordings, _ = read_recordings(file, load_manifests(manifests), Hints(**hints), ViewingOptions())
    return [derive_imported(recording, standin_model()) for recording in recordings]


def session_of(file, manifests=(), **hints):
    return derive_imported(recording_of(file, manifests, **hints), standin_model())


def downloads_of(file, manifests=()):
    return inspect_file(file, load_manifests(manifests), Hints())["downloads"]
