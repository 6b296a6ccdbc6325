"""Adds up what each host served in a session, and what went wrong with it."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from collector.derive.network.downloads import Transfer, download_metrics
from storage.session import HostShare, Session


def with_hosts(
    session: Session, transfers: Sequence[Transfer], end_s: float, idle_times_s: Sequence[float]
) -> Session:
    """Returns a diagnosed session with its `hosts`, the one with the most played time first.

    That host becomes its `media_host`. If nothing played, the host that failed does.

    Args:
        session: It has its segments' hosts, its errors and its causes.
        transfers: The video's requests that were not refused.
        end_s: Nothing after this time counts.
        idle_times_s: As for `download_metrics`.
    """
    media = [transfer for transfer in transfers if transfer.role == "media" and transfer.start_s < end_s]
    names = [
        *(segment.host for segment in session.segments),
        *(transfer.host for transfer in media),
        *(stall.host for stall in session.stalls),
        *(error.host for error in session.errors),
        session.cause_host,
    ]
    hosts = [
        _share(session, name, [transfer for transfer in media if transfer.host == name], end_s, idle_times_s)
        for name in dict.fromkeys(names)
        if name
    ]
    hosts.sort(key=lambda host: (host.played_s, host.at_fault, host.media_bytes), reverse=True)
    session = replace(session, hosts=tuple(hosts))
    if hosts and (hosts[0].played_s or hosts[0].at_fault):
        unknown = {name: reason for name, reason in session.unknown.items() if name != "media_host"}
        return replace(session, media_host=hosts[0].host, unknown=unknown)
    return session


def _share(
    session: Session, host: str, media: Sequence[Transfer], end_s: float, idle_times_s: Sequence[float]
) -> HostShare:
    metrics = download_metrics(media, end_s, idle_times_s)
    size, kbps = metrics["media_bytes"], metrics["throughput_kbps"]
    waits_ms = [max(transfer.wait_ms, 0) for transfer in media if transfer.status]
    stalls = [stall for stall in session.stalls if stall.host == host]
    return HostShare(
        host=host,
        played_s=round(
            sum((segment.duration_s for segment in session.segments if segment.host == host), 0.0), 3
        ),
        media_bytes=size if isinstance(size, int) else 0,
        request_count=len(media),
        wait_ms=round(fmean(waits_ms), 1) if waits_ms else None,
        throughput_kbps=round(kbps, 1) if isinstance(kbps, float) else None,
        error_count=sum(error.host == host for error in session.errors),
        stall_count=len(stalls),
        stall_duration_s=round(sum((stall.duration_s for stall in stalls), 0.0), 3),
        at_fault=host == session.cause_host,
    )
