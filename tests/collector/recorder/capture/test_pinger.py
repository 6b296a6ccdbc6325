import socket
import threading
import time

import ping3
import pytest

from collector.derive.metrics import Unknown
from collector.derive.network.delay import delay_metrics
from collector.recorder.capture import pinger


@pytest.fixture
def peer():
    with socket.create_server(("127.0.0.1", 0), backlog=500) as listener:
        yield listener.getsockname()


def sampled(monkeypatch, peer, ping, rounds=12):
    """Runs a pinger for a count of rounds, not for a time."""
    monkeypatch.setattr(pinger, "INTERVAL_S", 0.01)
    monkeypatch.setattr(ping3, "ping", ping)
    asked = threading.Semaphore(0)
    sampler = pinger.Pinger(lambda: asked.release() or time.monotonic())
    sampler.peer = peer
    assert all(asked.acquire(timeout=30) for _ in range(2 * rounds))
    return sampler.finish()


@pytest.mark.parametrize(("reply", "rtt_ms"), [(0.0, 0.0), (12.5, 12.5), (None, None), (False, None)])
def test_ping3s_answers_are_told_apart(monkeypatch, reply, rtt_ms):
    monkeypatch.setattr(ping3, "ping", lambda *args, **kwargs: reply)
    assert repr(pinger.icmp_rtt_ms("127.0.0.1")) == repr(rtt_ms)


def refuse(*args, **kwargs):
    raise PermissionError


@pytest.mark.parametrize(
    "ping", [refuse, lambda *args, **kwargs: None], ids=["no right to ping", "host ignores ICMP"]
)
def test_without_icmp_the_delay_comes_from_tcp_connects(monkeypatch, peer, ping):
    metrics = delay_metrics(sampled(monkeypatch, peer, ping))
    assert metrics["ping_method"] == "tcp"
    assert metrics["rtt_ms"] > 0
    assert metrics["idle_rtt_ms"] > 0
    assert isinstance(metrics["packet_loss_pct"], Unknown)


def test_lost_pings_are_kept_and_counted(monkeypatch, peer):
    pings = sampled(monkeypatch, peer, lambda *args, seq, **kwargs: None if seq % 2 else 7.0)
    loaded = [ping for ping in pings if ping.method == "icmp" and not ping.idle]
    metrics = delay_metrics(pings)
    assert (metrics["ping_method"], metrics["rtt_ms"]) == ("icmp", 7)
    assert metrics["packet_loss_pct"] == pytest.approx(100 * ((len(loaded) + 1) // 2) / len(loaded))
