import pytest

from scoring.cause import commonest_cause, likely_cause
from storage.recording import Ping
from tests.stored import row

HEALTHY = {
    "throughput_kbps": 50_000.0,
    "video_bitrate_kbps": 800.0,
    "startup_delay_s": 0.5,
    "stall_count": 0,
    "rtt_ms": 20.0,
    "idle_rtt_ms": 18.0,
    "packet_loss_pct": 0.0,
}
SLOW = {"throughput_kbps": 1200.0}
STALLED = {"stall_count": 2, "stall_duration_s": 6.0}
LATE_REPLIES = {"media_wait_ms": 9000.0, "media_load_ms": 10_000.0, "long_wait_mean_ms": 900.0}


def pinged(marks):
    pings = tuple(
        Ping(n / 5, "a", "icmp", False, "lost" if mark == "x" else "reply") for n, mark in enumerate(marks)
    )
    return {"pings": pings, "ping_method": "icmp", "ping_address": "a"}


@pytest.mark.parametrize(
    ("fields", "kind"),
    [
        ({"status": "invalid", "failure_reason": "the probe was short of CPU"}, "probe"),
        ({"status": "failed", "failure_reason": "the page returned HTTP 503"}, "service"),
        ({"status": "failed", "failure_reason": "(net::ERR_NAME_NOT_RESOLVED)"}, "unreachable"),
        ({"status": "failed", "failure_reason": "the page did not answer within 30 s"}, "no_answer"),
        (SLOW, "throughput"),
        (SLOW | {"packet_loss_pct": None, "rtt_ms": None, "idle_rtt_ms": None}, "throughput"),
        (SLOW | {"packet_loss_pct": 4.0}, "loss"),
        (SLOW | {"packet_loss_pct": 4.0, "rtt_ms": 400.0}, "throughput"),  # a full queue drops packets itself
        (SLOW | {"rtt_ms": 620.0, "idle_rtt_ms": 600.0} | LATE_REPLIES, "delay"),
        (SLOW | LATE_REPLIES, "server"),
        (SLOW | {"rtt_ms": 400.0, "idle_rtt_ms": 220.0}, "throughput"),
        (SLOW | {"rtt_ms": 103.0, "idle_rtt_ms": 100.0, "packet_loss_pct": 0.6}, "loss"),
        (STALLED | LATE_REPLIES | pinged("..xxxxxxxxxx.."), "outage"),
        (STALLED | pinged("xxxxxxxxxx..xx.x"), "player"),
        (STALLED, "player"),
        (STALLED | {"throughput_kbps": 2500.0}, "unknown"),
        ({"packet_loss_pct": 4.0}, "encoding"),
        ({"throughput_kbps": None}, "unknown"),
    ],
)
def test_the_likely_cause(fields, kind):
    assert likely_cause(row(**HEALTHY | fields)).kind == kind


def test_the_commonest_known_cause_stands_for_several_sessions():
    sessions = [row(), row(), row(), row(**HEALTHY), row(**HEALTHY | SLOW), row(**HEALTHY | SLOW)]
    cause, example = commonest_cause(sessions)
    assert (cause.kind, example) == ("throughput", sessions[4])
