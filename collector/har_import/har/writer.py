"""Writes an imported log as the HAR that our own recorder would have made, for the metrics to read."""

from datetime import datetime

from collector.har_import.har.log import HarEntry, HarLog
from collector.recorder.capture.har import build_har
from collector.recorder.capture.network_log import Exchange
from storage.recording import Har


def to_recorded_har(log: HarLog, started_at: datetime) -> Har:
    """Returns a HAR without bodies that has the log's entries in their order, so that indexes still hold."""
    page = log.page
    opened_s = log.time_s(page.started_date_time or started_at)
    milestones_ms = {"onContentLoad": page.page_timings.on_content_load, "onLoad": page.page_timings.on_load}
    har = build_har(
        started_at,
        (_to_exchange(entry, log) for entry in log.entries),
        title=page.title,
        milestones_s={name: opened_s + ms / 1000 for name, ms in milestones_ms.items() if ms >= 0},
        browser=log.browser,
        ended_s=0,
    )
    # An Exchange cannot carry the exporter's timings, or say that a size is unknown.
    for written, entry in zip(har["log"]["entries"], log.entries, strict=True):
        written["timings"] = entry.timings
        written["time"] = round(entry.duration_s * 1000, 3)
        if entry.size is None and not entry.cached:
            written["response"]["bodySize"] = -1
    return har


def _to_exchange(entry: HarEntry, log: HarLog) -> Exchange:
    """Returns the entry as the recorder keeps a request, with the keys of Chromium's DevTools protocol."""
    started_s, ended_s = log.start_s(entry), log.end_s(entry)
    arrivals = [(started_s + after_s, size) for after_s, size in entry.arrivals]
    if not arrivals and entry.size:  # only our own HARs say when the bytes came
        arrivals = [(ended_s, entry.size)]
    return Exchange(
        request={
            "method": entry.method,
            "url": entry.url,
            "headers": {name: value for name, value in entry.request_headers.items() if name != "host"},
            "hasPostData": entry.method not in ("GET", "HEAD"),
        },
        type=entry.resource_type,
        frame="",
        timestamp=started_s,
        started_s=started_s,
        response={
            "status": entry.status,
            "statusText": entry.status_text,
            "protocol": entry.protocol,
            "mimeType": entry.mime_type,
            "headers": entry.response_headers,
            "fromDiskCache": entry.cached,
            "remoteIPAddress": entry.server_ip,
        },
        ended_s=ended_s,
        error=entry.error,
        body_bytes=entry.size or 0,
        arrivals=arrivals,
    )
