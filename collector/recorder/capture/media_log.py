"""The browser's own log of each player: when it ran dry, why, and whether it has sound."""

import json
from collections import defaultdict
from dataclasses import dataclass, field

from collector.media.downloads import address
from collector.recorder.browser.devtools import DevTools, Message
from collector.recorder.capture.clock import SessionClock
from storage.recording import Underflow

# Chromium sends its media log in batches, up to a second late.
DELAY_S = 1.2
_STREAMS = ("video", "audio", "pipeline")


@dataclass
class _Player:
    url: str = ""
    loaded_at: float = 0.0
    has_audio: bool | None = None
    segments: set[str] = field(default_factory=set)
    changes: list[tuple[float, str, Message]] = field(default_factory=list)


class MediaLog:
    def __init__(self, devtools: DevTools, clock: SessionClock) -> None:
        self._devtools = devtools
        self._clock = clock
        self._players: dict[str, _Player] = defaultdict(_Player)
        devtools.on("Media.playerEventsAdded", self._events_added)
        devtools.on("Media.playerPropertiesChanged", self._properties_changed)

    def attach(self, session: str) -> None:
        self._devtools.send("Media.enable", session)

    def has_audio(self, source: str, loaded_s: float) -> bool | None:
        return self._player(source, loaded_s).has_audio

    def hls_segments(self, source: str, loaded_s: float) -> set[str]:
        """The ends of the paths of the segments that were fetched to be played."""
        return self._player(source, loaded_s).segments

    def underflows(self, source: str, loaded_s: float) -> tuple[Underflow, ...]:
        found = []
        dry: dict[str, tuple[float, bool]] = {}
        for timestamp, stream, state in sorted(self._player(source, loaded_s).changes, key=lambda c: c[0]):
            time_s = self._clock.from_browser(timestamp)
            if stream in dry:
                start_s, lack_of_data = dry.pop(stream)
                found.append(Underflow(start_s, time_s, lack_of_data))
            if state.get("state") == "BUFFERING_HAVE_NOTHING" and "reason" in state:
                dry[stream] = (time_s, state["reason"] == "DEMUXER_UNDERFLOW")
        return (*found, *(Underflow(start_s, None, lack_of_data) for start_s, lack_of_data in dry.values()))

    def _player(self, source: str, loaded_s: float) -> _Player:
        """The log cuts long URLs short and ends them with dots, and two elements may play the same one."""
        return min(
            (
                p
                for p in self._players.values()
                if p.url and address(source).startswith(address(p.url.removesuffix("...")))
            ),
            key=lambda player: abs(self._clock.from_browser(player.loaded_at) - loaded_s),
            default=_Player(),
        )

    def _events_added(self, batch: Message, session: str) -> None:
        player = self._players[batch["playerId"]]
        for entry in batch["events"]:
            event = json.loads(entry["value"])
            if event.get("event") == "kLoad":
                player.url, player.loaded_at = event.get("url", ""), entry["timestamp"]
            if path := event.get("hls_segment_url"):
                player.segments.add(path)
            for stream in _STREAMS:
                if state := event.get(f"{stream}_buffering_state"):
                    player.changes.append((entry["timestamp"], stream, state))

    def _properties_changed(self, batch: Message, session: str) -> None:
        player = self._players[batch["playerId"]]
        for entry in batch["properties"]:
            if entry["name"] == "kAudioTracks":
                player.has_audio = player.has_audio or entry["value"] != "[]"
            elif entry["name"] == "kVideoTracks":
                player.has_audio = bool(player.has_audio)
