"""Keeps the browser's own log of each player: when its buffer ran empty, why, and whether it has sound."""

import json
from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from collector.media.downloads import normalize_url
from collector.recorder.browser.devtools import DevTools, Message
from collector.recorder.capture.clock import SessionClock
from storage.recording import Underflow

# Chromium sends its media log in batches, up to a second late.
MAX_DELAY_S = 1.2
# Chromium logs a buffering state for each of these.
_STREAMS = ("video", "audio", "pipeline")


class _BufferingChange(NamedTuple):
    timestamp: float
    stream: str
    details: Message


@dataclass
class _PlayerLog:
    """Holds what was logged of one of the browser's players. Its timestamps are on the browser's clock."""

    url: str = ""
    load_timestamp: float = 0.0
    has_audio: bool | None = None
    hls_segments: set[str] = field(default_factory=set)
    buffering_changes: list[_BufferingChange] = field(default_factory=list)

    def may_have_played(self, source: str) -> bool:
        # The log cuts long URLs short, and ends them with dots.
        return bool(self.url) and normalize_url(source).startswith(
            normalize_url(self.url.removesuffix("..."))
        )


class MediaLog:
    """Collects the events of the Media domain of DevTools.

    The log does not say which element a player belongs to, and two elements may play the same address.
    So a player is looked up by its `source` and by `loaded_s`, the time at which it began to load.
    """

    def __init__(self, devtools: DevTools, clock: SessionClock) -> None:
        self._devtools = devtools
        self._clock = clock
        self._players: dict[str, _PlayerLog] = defaultdict(_PlayerLog)
        devtools.on("Media.playerEventsAdded", self._on_events)
        devtools.on("Media.playerPropertiesChanged", self._on_properties)

    def attach(self, session_id: str) -> None:
        self._devtools.send("Media.enable", session_id)

    def has_audio(self, source: str, loaded_s: float) -> bool | None:
        """Returns whether the media has a sound track, or None if its tracks were never logged."""
        return self._find_player(source, loaded_s).has_audio

    def hls_segments(self, source: str, loaded_s: float) -> set[str]:
        """Returns the ends of the paths of the HLS segments that the browser fetched in order to play."""
        return self._find_player(source, loaded_s).hls_segments

    def underflows(self, source: str, loaded_s: float) -> tuple[Underflow, ...]:
        """Returns each period in which a stream had nothing to play. Those that never ended come last."""
        changes = self._find_player(source, loaded_s).buffering_changes
        ended = []
        ongoing: dict[str, Underflow] = {}
        for timestamp, stream, details in sorted(changes, key=lambda change: change.timestamp):
            time_s = self._clock.from_browser(timestamp)
            if stream in ongoing:
                ended.append(replace(ongoing.pop(stream), end_s=time_s))
            if details.get("state") == "BUFFERING_HAVE_NOTHING" and "reason" in details:
                lack_of_data = details["reason"] == "DEMUXER_UNDERFLOW"
                ongoing[stream] = Underflow(time_s, None, lack_of_data)
        return (*ended, *ongoing.values())

    def _find_player(self, source: str, loaded_s: float) -> _PlayerLog:
        """Returns the player of `source` that loaded nearest to `loaded_s`, or else an empty log."""
        return min(
            (player for player in self._players.values() if player.may_have_played(source)),
            key=lambda player: abs(self._clock.from_browser(player.load_timestamp) - loaded_s),
            default=_PlayerLog(),
        )

    def _on_events(self, batch: Message, session_id: str) -> None:
        player = self._players[batch["playerId"]]
        for entry in batch["events"]:
            event = json.loads(entry["value"])
            if event.get("event") == "kLoad":
                player.url, player.load_timestamp = event.get("url", ""), entry["timestamp"]
            if path := event.get("hls_segment_url"):
                player.hls_segments.add(path)
            for stream in _STREAMS:
                if details := event.get(f"{stream}_buffering_state"):
                    player.buffering_changes.append(_BufferingChange(entry["timestamp"], stream, details))

    def _on_properties(self, batch: Message, session_id: str) -> None:
        player = self._players[batch["playerId"]]
        for entry in batch["properties"]:
            if entry["name"] == "kAudioTracks":
                player.has_audio = player.has_audio or entry["value"] != "[]"
            elif entry["name"] == "kVideoTracks" and player.has_audio is None:
                player.has_audio = False  # The tracks are known now, and so far none is audio.
