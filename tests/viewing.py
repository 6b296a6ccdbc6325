"""Builds recordings without a browser, by acting out what a player does."""

import uuid
from dataclasses import replace
from datetime import UTC, datetime

from collector.derive.screen.accounting import build_timeline
from collector.derive.screen.content import content_of
from collector.derive.session import derive_session
from collector.recorder.capture.har import build_har
from collector.recorder.capture.network_log import Exchange
from scoring.p1203.model import standin_model
from storage.recording import Chunk, ElementEvent, Frame, Plan, Recording, Underflow, Video

STARTED = datetime(2026, 1, 2, 3, 4, 5, tzinfo=UTC)
FULL_SCREEN = 1920 * 1080
MODEL = standin_model()


class Viewing:
    """One element playing one source. Each action moves its clock on, and returns it for the next."""

    def __init__(
        self, at_s=0.0, *, element=0, fps=30.0, duration_s=600.0, area_px=FULL_SCREEN, ad=False, **video
    ):
        self.now_s, self.fps = at_s, fps
        self.media_s, self.presented, self.size = 0.0, 0, (1280, 720)
        self.state = {
            "paused": False,
            "area_px": area_px,
            "ad": ad,
            "rate": 1.0,
            "downloading": True,
            "next_buffered_s": None,
        }
        self.events, self.frames, self.chunks, self.underflows = [], [], [], []
        self.fixed = {
            "element": element,
            "source": "blob:",
            "duration_s": duration_s,
            "delivery": "mse",
        } | video
        self.event("loadstart", 0)

    def event(self, kind, buffered_s=10.0, **state):
        self.state |= state
        self.events.append(ElementEvent(self.now_s, kind, self.media_s, buffered_s, **self.state))
        return self

    def deliver(self, start_s=0, end_s=60, kbps=1500, size=(1280, 720), *, each_s=2, audio=True, **chunk):
        for index in range(round((end_s - start_s) / each_s)):
            at_s, bytes_a_kbps = start_s + index * each_s, each_s * 125
            picture = Chunk(
                self.now_s,
                "video",
                "h264",
                at_s,
                each_s,
                round(kbps * bytes_a_kbps),
                True,
                str(size),
                1,
                *size,
                round(self.fps, 3),
            )
            self.chunks.append(replace(picture, **chunk))
            if audio:
                self.chunks.append(
                    Chunk(self.now_s, "audio", "aaclc", at_s, each_s, round(128 * bytes_a_kbps), True, "a")
                )
        return self

    def wait(self, seconds, buffered_s=0.0, *, playhead_moves=False):
        """The picture stands still."""
        ticks = max(round(seconds * 4), 1)
        for _ in range(ticks):
            self.now_s += seconds / ticks
            self.media_s += seconds / ticks * playhead_moves
            self.event("tick", buffered_s)
        return self

    def play(self, seconds, size=None, *, reported=True, every=1):
        """`every` = 2 drops every other frame."""
        self.size = size or self.size
        self.event("playing", paused=False)
        for index in range(round(seconds * self.fps)):
            if index % every == 0:
                self.presented += 1
                if reported:
                    self.frames.append(Frame(self.now_s, self.media_s, self.presented, *self.size))
            self.now_s += 1 / self.fps
            self.media_s += 1 / self.fps
            if index % 7 == 6:
                self.event("tick")
        return self.event("tick")

    def stall(self, seconds):
        return self.event("waiting", 0).wait(seconds)

    def underflow(self, seconds, *, lack_of_data=True):
        """Only the media log knows: the element's buffer is an estimate, and its playhead runs on."""
        self.underflows.append(Underflow(self.now_s, self.now_s + seconds, lack_of_data))
        return self.wait(seconds, 5.0, playhead_moves=True)

    def pause(self, seconds, buffered_s=10.0):
        return self.event("pause", buffered_s, paused=True).wait(seconds, buffered_s)

    def seek(self, to_s, taking_s):
        self.media_s = to_s
        return self.event("seeking", 0).event("waiting", 0).wait(taking_s)

    def take_away(self):
        return self.event("emptied", 0, paused=True)

    def fail(self, message):
        return self.event("error", 0, error=message).event("pause", 0, error=None, paused=True)

    def video(self):
        lists = {name: tuple(getattr(self, name)) for name in ("events", "frames", "chunks", "underflows")}
        return Video(**self.fixed, **lists)


def exchange(url, start_s, end_s, size, mime="video/mp4", kind="XHR", status=200, arrivals=None, **response):
    request = {"url": url, "method": "GET", "headers": {}}
    reply = {"status": status, "mimeType": mime, "headers": {}} | response
    arrivals = arrivals or [(end_s, size)]
    return Exchange(
        request,
        kind,
        "frame",
        start_s,
        start_s,
        reply,
        start_s + 0.01,
        end_s,
        None,
        size,
        size + 200,
        arrivals,
    )


def har(*exchanges, **milestones_s):
    return build_har(
        STARTED, exchanges, title="t", milestones_s=milestones_s, browser="Chrome/1", ended_s=100
    )


def recording(*viewings, seconds=None, plan=None, **fields):
    """Without `seconds`, the plan is to watch for as long as the viewings last."""
    plan = Plan("https://example.com/watch", "news", "probe-1", seconds or 3000.0, **(plan or {}))
    fields = {"har": har(), "videos": tuple(viewing.video() for viewing in viewings)} | fields
    made = Recording(
        **{"id": uuid.uuid4().hex, "started_at": STARTED, "plan": plan, "collector": "test"} | fields
    )
    if seconds is None and (found := timeline(made)) and found.unwatched_s:
        return replace(made, plan=replace(plan, seconds=round(found.watched_s, 6)))
    return made


def timeline(made):
    return build_timeline(content_of(made, []), made)


def session(*viewings, **fields):
    return derive_session(recording(*viewings, **fields), MODEL)


def started(after_s=1.0, **viewing):
    """A video with a minute of 720p delivered, about to play."""
    return Viewing(**viewing).deliver().wait(after_s)
