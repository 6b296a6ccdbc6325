"""Runs lab sessions, each in its own process, and stores them as they come."""

import contextlib
import time
from collections import Counter, deque
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass

import sqlalchemy as sa

from collector.daemon.archive import archive, drain_spool
from collector.daemon.state_dir import home_folder, occupied, scratch_prefix
from collector.daemon.worker.cleanup import remove_orphans
from collector.daemon.worker.main import GRACE_S
from collector.daemon.worker.supervisor import Supervisor, WorkerResult
from collector.errors import PlanError, ProbeError
from collector.lab.trial import PROBE, LabTrial
from collector.recorder.browser.programs import find_browser
from scoring.p1203 import Model
from storage.codec import SESSION
from storage.query.selection import Selection
from storage.schema import sessions
from storage.session import Session
from storage.spool import Spool
from storage.store import Store

ATTEMPTS = 3
_MOST_INVALID_IN_A_ROW = 6
# Two browsers that start together slow each other's start-up.
_STAGGER_S = 6.0
_OVERHEAD_S = 6.0


@dataclass(frozen=True)
class CampaignProgress:
    """`done` of `total` trials have a valid session."""

    session: Session
    done: int
    total: int
    left_s: float


def valid_sessions(store: Store, trials: Sequence[LabTrial]) -> dict[str, Session]:
    """Those of the trials' campaign, by trial and without their lists."""
    name = trials[0].run.campaign
    if name is None:
        return {}
    own = Selection(probes=(PROBE,), statuses=("ok", "failed"), origin="measured").conditions()
    query = (
        sa.select(sessions)
        .where(*own, sessions.c.lab_campaign == name)
        .order_by(sessions.c.started_at.desc())
    )
    with store.transaction() as connection:
        found = {
            row["lab_trial"]: SESSION.validate_python(dict(row))
            for row in connection.execute(query).mappings()
        }
    planned = {trial.run.trial for trial in trials}
    places = {str(key).partition("-")[0] for key in planned}
    known = planned.union(*(trial.siblings for trial in trials))
    if any(key not in known and key.partition("-")[0] in places for key in found):
        raise PlanError(
            f"the store has sessions of a campaign {name} with other conditions: give this one another name"
        )
    return {key: session for key, session in found.items() if key in planned}


def run_trials(
    store: Store, trials: Sequence[LabTrial], model: Model, *, at_once: int = 1, for_s: float = float("inf")
) -> Generator[CampaignProgress, None, None]:
    """Those that the store lacks, starting none after `for_s`. Closing it ends the sessions under way."""
    find_browser()
    name = trials[0].run.campaign
    home = home_folder(f"lab {name}", store.address)
    with occupied(home, f"the lab is already running {name or 'a session'} on this store"):
        remove_orphans(scratch_prefix(home))
        drain_spool(store, model)
        have = valid_sessions(store, trials)
        hard = _often_invalid(store, name)
        missing = (trial for trial in trials if trial.run.trial not in have)
        todo = deque(sorted(missing, key=lambda trial: trial.run.trial in hard))
        began, done, in_a_row, attempts = time.monotonic(), len(have), 0, Counter[str | None]()
        ends = _outcomes(todo, Spool(store.address), scratch_prefix(home), at_once, began + for_s)
        with contextlib.closing(ends):
            for finished, (trial, outcome) in enumerate(ends, start=1):
                assert outcome.recording
                session = archive(store, outcome.recording, model)
                attempts[trial.run.trial] += 1
                if session.status != "invalid":
                    done, in_a_row = done + 1, 0
                else:
                    in_a_row += trial.run.trial not in hard
                    if name and attempts[trial.run.trial] < ATTEMPTS:
                        todo.appendleft(trial)
                planned_s = (trial.job.plan.seconds + _OVERHEAD_S) / at_once
                each_s = (time.monotonic() - began) / finished if finished > 3 * at_once else planned_s
                yield CampaignProgress(session, done, len(trials), each_s * (len(trials) - done))
                if in_a_row >= _MOST_INVALID_IN_A_ROW:
                    raise ProbeError(f"{in_a_row} sessions in a row were invalid: {session.failure_reason}")


def _often_invalid(store: Store, name: str | None) -> set[str]:
    """These go last and end no run, or a link that this machine cannot make would block the rest."""
    own = Selection(probes=(PROBE,), statuses=("invalid",)).conditions()
    query = sa.select(sessions.c.lab_trial).where(*own, sessions.c.lab_campaign == name)
    with store.transaction() as connection:
        return set(
            connection.scalars(query.group_by(sessions.c.lab_trial).having(sa.func.count() >= ATTEMPTS))
        )


def _outcomes(
    todo: deque[LabTrial], spool: Spool, prefix: str, at_once: int, until: float
) -> Generator[tuple[LabTrial, WorkerResult], None, None]:
    """Takes from `todo`, which may grow meanwhile, up to `until` on the monotonic clock."""
    running: dict[Future[WorkerResult], tuple[LabTrial, Supervisor]] = {}
    next_start = 0.0
    with ThreadPoolExecutor(at_once) as pool:
        try:
            while (wanted := bool(todo) and time.monotonic() < until) or running:
                room = wanted and len(running) < at_once
                pause_s = next_start - time.monotonic() if running else 0
                if room and pause_s <= 0:
                    trial = todo.popleft()
                    child = Supervisor(trial.job, None, spool, prefix, trial.prepare())
                    running[pool.submit(child.run)] = trial, child
                    next_start = time.monotonic() + _STAGGER_S
                    continue
                for future in wait(running, pause_s if room else None, FIRST_COMPLETED).done:
                    yield running.pop(future)[0], future.result()
        finally:
            _stop(running)


def _stop(running: dict[Future[WorkerResult], tuple[LabTrial, Supervisor]]) -> None:
    """One that has been watched to its end still reaches the spool, and the next run stores it."""
    for _, child in running.values():
        child.stop()
    for future in wait(running, GRACE_S + 2).not_done:
        running[future][1].kill()
