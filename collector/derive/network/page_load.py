"""Computes how the page around the video loaded, with haralyzer."""

from haralyzer import HarParser

from collector.derive.metrics import Metrics, Unknown, all_unknown
from storage.recording import Har

METRICS = (
    "connect_ms", "ttfb_ms", "document_request_ms", "document_received_ms", "dom_ready_ms", "page_load_ms",
    "html_load_ms", "css_load_ms", "js_load_ms", "document_rate_kbps",
)  # fmt: skip


def page_metrics(har: Har) -> Metrics:
    """Returns the `METRICS` of the HAR's first page, from its documents, scripts and style sheets.

    A HAR gives -1 for a timing that does not apply, and such a metric is unknown.
    """
    # A HAR's connect time includes the TLS handshake, which haralyzer would add again unless `ssl` is -1.
    entries = [
        entry | {"timings": entry["timings"] | {"ssl": -1}}
        for entry in har["log"]["entries"]
        if entry["_error"] is None and entry["_resourceType"] in ("document", "script", "stylesheet")
    ]
    page = HarParser({"log": har["log"] | {"entries": entries}}).pages[0]
    document = page.actual_page if entries else None
    if document is None or document["_resourceType"] != "document" or document.response.status != 200:
        return all_unknown(METRICS, "the page did not load")

    # After a redirect to the same host, the page reuses the connection. So the redirects are searched too.
    up_to_document = page.entries[: page.entries.index(document) + 1]
    connects_ms = [entry.timings["connect"] for entry in up_to_document if entry.timings["connect"] >= 0]
    size_kbit = document["response"]["content"]["size"] * 8 / 1000
    load_ms = page.page_load_time
    not_reached = Unknown("the page had not got that far when the session ended")
    return {
        "connect_ms": connects_ms[0] if connects_ms else Unknown("the connection was already open"),
        "ttfb_ms": page.time_to_first_byte,
        "document_request_ms": page.initial_load_time,
        "document_received_ms": (document["_startedS"] - entries[0]["_startedS"]) * 1000 + document.time,
        "dom_ready_ms": page.content_load_time if page.content_load_time >= 0 else not_reached,
        "page_load_ms": load_ms if load_ms >= 0 else not_reached,
        "html_load_ms": page.html_load_time if page.html_files else Unknown("the page is not HTML"),
        "css_load_ms": page.css_load_time if page.css_files else Unknown("the page loaded no style sheet"),
        "js_load_ms": page.js_load_time if page.js_files else Unknown("the page loaded no script"),
        "document_rate_kbps": size_kbit / load_ms * 1000 if load_ms > 0 else not_reached,
    }
