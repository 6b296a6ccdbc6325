"""Records a session behind a progress bar."""

from collector.capture.watch import Progress
from collector.recorder import record
from qoelab.views.progress import progress_bar
from storage.recording import Plan, Recording


def record_with_progress(plan: Plan, name: str) -> Recording:
    with progress_bar(name) as update:

        def show(progress: Progress) -> None:
            if progress.watched_s is None:
                update(None, "waiting for the first frame")
            else:
                state = "frozen" if progress.frozen else f"{progress.height}p"
                watched_s = min(progress.watched_s, plan.seconds)
                update(watched_s / plan.seconds, f"{watched_s:.0f} of {plan.seconds:g} s, {state}")

        return record(plan, show)
