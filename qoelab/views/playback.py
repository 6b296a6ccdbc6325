"""Records a session behind a progress bar."""

from collector.recorder.job import Job
from collector.recorder.record import record
from collector.recorder.visit.watch import Progress
from qoelab.views.progress import progress_bar
from storage.recording import Recording


def record_with_progress(job: Job, name: str) -> Recording:
    plan = job.plan
    with progress_bar(name) as update:

        def show(progress: Progress) -> None:
            if progress.watched_s is None:
                update(None, "an ad is playing" if progress.ad else "waiting for the first frame")
            else:
                state = "ad" if progress.ad else "frozen" if progress.frozen else f"{progress.height}p"
                if progress.forecast and progress.forecast.warned:
                    state += f", warning: {progress.forecast.chance:.0%} chance of a stall or a drop"
                watched_s = min(progress.watched_s, plan.seconds)
                update(watched_s / plan.seconds, f"{watched_s:.0f} of {plan.seconds:g} s, {state}")

        return record(job, show)
