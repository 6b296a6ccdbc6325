"""An imported log as the HAR that the collector would have written of it."""

from datetime import datetime

from collector.har_import.har.log import Fetch, Log
from collector.recorder.capture.har import build_har
from collector.recorder.capture.network_log import Exchange
from storage.recording import Har


def normal_har(log: Log, started_at: datetime) -> Har:
    """Its entries are the log's fetches, in their order."""
    page = log.page
    opened_s = log.time_s(page.started_date_time or started_at)
    milestones_ms = {"onContentLoad": page.page_timings.on_content_load, "onLoad": page.page_timings.on_load}
    har = build_har(
        started_at,
        (_exchange(fetch, log.time_s(fetch.started_at)) for fetch in log.fetches),
        title=page.title,
        milestones_s={name: opened_s + ms / 1000 for name, ms in milestones_ms.items() if ms >= 0},
        browser=log.browser,
        ended_s=0,
    )
    for entry, fetch in zip(har["log"]["entries"], log.fetches, strict=True):
        entry |= {"timings": fetch.timings, "time": round(fetch.duration_s * 1000, 3)}
        if fetch.size is None and not fetch.cached:
            entry["response"]["bodySize"] = -1
    return har


def _exchange(fetch: Fetch, started_s: float) -> Exchange:
    ended_s = started_s + fetch.duration_s
    # Only our own HARs say when the bytes came.
    arrivals = [(started_s + after_s, size) for after_s, size in fetch.arrivals]
    return Exchange(
        request={
            "method": fetch.method,
            "url": fetch.url,
            "headers": {name: value for name, value in fetch.sent.items() if name != "host"},
            "hasPostData": fetch.method not in ("GET", "HEAD"),
        },
        type=fetch.resource_type,
        frame="",
        timestamp=started_s,
        started_s=started_s,
        response={
            "status": fetch.status,
            "statusText": fetch.status_text,
            "protocol": fetch.protocol,
            "mimeType": fetch.mime_type,
            "headers": fetch.received,
            "fromDiskCache": fetch.cached,
            "remoteIPAddress": fetch.address,
        },
        ended_s=ended_s,
        error=fetch.error,
        body_bytes=fetch.size or 0,
        arrivals=arrivals or ([(ended_s, fetch.size)] if fetch.size else []),
    )
