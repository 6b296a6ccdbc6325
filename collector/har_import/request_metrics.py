"""Computes the metrics of an imported session that need no playback: those of its ads and its network."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from math import inf
from typing import Final

from collector.derive.metrics import Metrics, Unknown, all_unknown
from collector.derive.network import downloads, page_load
from collector.har_import.buffer_model import ModelledPlayback, play
from collector.har_import.timeline import RequestGroups, lay_out
from storage.imported import MediaRequest
from storage.recording import Har

_FROM_PAGE_TIMINGS: Final = ("dom_ready_ms", "page_load_ms", "document_rate_kbps")


def ad_metrics(groups: RequestGroups, playback: ModelledPlayback | None, log_end_s: float) -> Metrics:
    """Returns `ad_count` and `ad_s`, over the separate ads and the breaks in the main video's stream.

    A separate ad is taken to play until it ends, or until the main video's next segment has arrived.
    """
    if not groups.ads and all(request.place.matched_by == "nothing" for request in groups.main):
        return all_unknown(("ad_count", "ad_s"), "no request could be identified; --manifest would tell")
    break_count = _count_stitched_breaks(groups.main, playback)
    ad_count = break_count + len(groups.ads)
    stretches = playback.stretches if playback else ()
    ad_s = sum((stretch.duration_s for stretch in stretches if stretch.picture.request.place.ad), 0.0)
    for ad in groups.ads:
        tracks = lay_out(ad)
        if tracks is None:
            unknown = Unknown("the ad's playlist (--manifest) or bodies would tell")
            return {"ad_count": ad_count, "ad_s": unknown}
        later_arrivals_s = [
            request.ended_s
            for request in groups.main
            if request.complete and request.started_s > ad[0].started_s
        ]
        if ad_playback := play(tracks, until_s=min(later_arrivals_s, default=log_end_s)):
            ad_s += sum(stretch.duration_s for stretch in ad_playback.stretches)
    if break_count and not playback:
        return {"ad_count": ad_count, "ad_s": Unknown("the ads lie in a stream whose playback is unknown")}
    return {"ad_count": ad_count, "ad_s": ad_s}


def network_metrics(har: Har, main_requests: Sequence[MediaRequest]) -> Metrics:
    """Returns the download metrics of the main video alone, and those of the page's loading."""
    # A request of unknown size is left out, because it would add time to the rates, and no bytes.
    entries = [har["log"]["entries"][request.entry] for request in main_requests if request.bytes]
    transfers = downloads.read_transfers({"log": {"entries": entries}})
    media_transfers = [replace(transfer, role="media") for transfer in transfers]
    metrics = downloads.download_metrics(media_transfers, inf, ()) | page_load.page_metrics(har)

    # The usual reasons for an unknown page metric speak of our own browser, so they are replaced.
    if isinstance(metrics["html_load_ms"], Unknown):
        reason = "the log does not begin with the page; start it before opening the page"
        return metrics | all_unknown(page_load.METRICS, reason)
    for name in _FROM_PAGE_TIMINGS:
        if isinstance(metrics[name], Unknown):
            metrics[name] = Unknown("the exporter wrote no such page timing; a browser's own export has it")
    return metrics


def _count_stitched_breaks(requests: Sequence[MediaRequest], playback: ModelledPlayback | None) -> int:
    """Counts the runs of ad segments among those played or, if `playback` is None, those requested."""
    if playback:
        places = [stretch.picture.request.place for stretch in playback.stretches]
    else:
        places = [request.place for request in requests if request.place.kind != "audio"]
        places.sort(key=lambda place: place.start_s or 0)
    return sum(is_ad for is_ad, _ in groupby(place.ad for place in places))
