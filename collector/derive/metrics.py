"""Defines a session's metrics as they are collected: each is a value, or the reason why there is none."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypedDict, cast

from storage.session import CacheStatus


@dataclass(frozen=True)
class Unknown:
    """Stands for a metric that could not be measured, and says why."""

    reason: str


class Metrics(TypedDict, total=False):
    """Holds some of a session's metrics, under the names of `Session`'s fields.

    Each module computes its own group, and `assemble_session` turns their union into a session.
    docs/sessions.md defines every metric.
    """

    # Playback
    startup_delay_s: float | Unknown
    first_frame_s: float | Unknown
    watched_s: float | Unknown
    played_s: float | Unknown
    end_reason: str | Unknown
    stall_count: int | Unknown
    stall_duration_s: float | Unknown
    switch_count: int | Unknown
    video_duration_s: float | Unknown
    is_live: bool | Unknown
    live_latency_s: float | Unknown
    black_s: float | Unknown
    still_s: float | Unknown
    video_codec: str | Unknown
    video_bitrate_kbps: float | Unknown
    video_width_px: int | Unknown
    video_height_px: int | Unknown
    video_fps: float | Unknown
    video_qp: float | Unknown
    presented_fps: float | Unknown
    audio_codec: str | Unknown
    audio_bitrate_kbps: float | Unknown
    shown_width_px: int | Unknown
    shown_height_px: int | Unknown

    # Ads
    ad_count: int | Unknown
    ad_s: float | Unknown

    # Media downloads
    media_host: str | Unknown
    cache_status: CacheStatus | Unknown
    cache_hit_pct: float | Unknown
    throughput_kbps: float | Unknown
    span_rate_kbps: float | Unknown
    media_bytes: int | Unknown
    media_load_ms: float | Unknown
    first_media_request_ms: float | Unknown
    media_wait_ms: float | Unknown
    media_wait_pct: float | Unknown
    long_wait_mean_ms: float | Unknown

    # Delay and loss
    ping_method: str | Unknown
    ping_address: str | Unknown
    rtt_ms: float | Unknown
    first_rtt_ms: float | Unknown
    idle_rtt_ms: float | Unknown
    jitter_ms: float | Unknown
    packet_loss_pct: float | Unknown

    # Page load
    connect_ms: float | Unknown
    ttfb_ms: float | Unknown
    document_request_ms: float | Unknown
    document_received_ms: float | Unknown
    dom_ready_ms: float | Unknown
    page_load_ms: float | Unknown
    html_load_ms: float | Unknown
    css_load_ms: float | Unknown
    js_load_ms: float | Unknown
    document_rate_kbps: float | Unknown

    # The probe, which is the measuring host
    viewport_width_px: int | Unknown
    viewport_height_px: int | Unknown
    cpu_load_pct: float | Unknown

    # The conditions that the lab set
    lab_campaign: str
    lab_draw: int
    lab_trial: str
    lab_content: str
    lab_ladder: str
    lab_link: str
    lab_shaping: str
    lab_kbps: float | Unknown
    lab_min_kbps: float | Unknown
    lab_rtt_ms: float
    lab_jitter_ms: float | Unknown
    lab_loss_pct: float | Unknown
    lab_queue_bytes: int | Unknown
    lab_congestion_control: str | Unknown

    # The early warning
    warning_model: str
    warning_count: int | Unknown
    early_mos: float | Unknown
    early_mos_low: float | Unknown
    early_mos_high: float | Unknown


def all_unknown(names: Iterable[str], reason: str) -> Metrics:
    """Returns the named metrics, all unknown for the same reason."""
    return cast(Metrics, dict.fromkeys(names, Unknown(reason)))
