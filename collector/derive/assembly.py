"""Puts a session together from its metrics, whether they were measured or imported."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from collector.derive.metrics import Metrics, Unknown
from storage.plausibility import range_of
from storage.recording import Fault, Recording
from storage.session import Segment, Session, Stall


def assemble_session(
    recording: Recording,
    fault: Fault | None,
    metrics: Metrics,
    segments: tuple[Segment, ...],
    stalls: Sequence[Stall],
) -> Session:
    """The session without its scores."""
    plan = recording.plan
    metrics = {name: _possible(name, value) for name, value in metrics.items()}
    values: dict[str, Any] = {
        name: value for name, value in metrics.items() if not isinstance(value, Unknown)
    }
    return Session(
        id=recording.id,
        started_at=recording.started_at,
        probe=plan.probe,
        tags=plan.tags,
        target=plan.target,
        url=plan.url,
        page_url=recording.page_url,
        title=recording.title,
        status=fault.status if fault else "ok",
        failure_reason=fault.reason if fault else None,
        origin="imported" if recording.imported else "measured",
        browser=recording.browser,
        recipe=recording.recipe,
        player=recording.player,
        device=plan.device,
        display_width_px=plan.display_width,
        display_height_px=plan.display_height,
        unknown={name: value.reason for name, value in metrics.items() if isinstance(value, Unknown)},
        segments=segments,
        stalls=tuple(map(_rounded, stalls)),
        pings=recording.pings,
        forecasts=recording.outlook.forecasts if recording.outlook else (),
        **values,
    )


def _possible(name: str, value: Any) -> Any:
    """Rounds a number. One that cannot be right, as from a HAR with faulty timings, becomes unknown."""
    if not isinstance(value, int | float):
        return value
    low, high = range_of(name)
    if low <= round(value, 3) <= high:
        return round(value, 3)
    return Unknown(f"the recording gives {value:g}, which cannot be right")


def _rounded(stall: Stall) -> Stall:
    times = (stall.position_s, stall.duration_s, stall.time_s)
    position_s, duration_s, time_s = (round(value, 3) for value in times)
    return replace(stall, position_s=position_s, duration_s=duration_s, time_s=time_s)
