"""Serves a test clip as a live source whose clock is known: frame n is produced at `zero + n / fps`.

A segment can be downloaded once its last frame has been produced.
"""

import struct
import time
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from statistics import fmean
from typing import Literal

from benchmarks.testbed.clips import SEGMENT_S
from benchmarks.testbed.ground_truth import Sighting
from benchmarks.testbed.site import Site, reply
from collector.lab.server import FileHandler

# How the stream tells its clock. "manifest" is EXT-X-PROGRAM-DATE-TIME, or the MPD's availabilityStartTime.
# With "reference" (an MPD's ProducerReferenceTime) and "prft", the manifest's own clock is late.
Clock = Literal["manifest", "reference", "prft", "none"]

# The stream is this old when the player joins, so that it joins neither at the start nor between segments.
_AGE_AT_JOIN_S = 12.3
_WINDOW_SEGMENTS = 5
_PACKAGING_DELAY_S = 1.5
# The MPD's period starts late and with the second segment, so that every term of its clock counts.
_PERIOD_START_S = 100
_VIDEO_TIMESCALE = 15_360
_AUDIO_TIMESCALE = 48_000
_NTP_TO_UNIX_S = 2_208_988_800


@dataclass
class LiveSource:
    """Turns a site with one clip, packed as "ts" or "fmp4", into a live stream.

    Attributes:
        outage_s: From when until when, after the player has joined, segments are held back.
    """

    site: Site
    clock: Clock = "manifest"
    outage_s: tuple[float, float] = (0.0, 0.0)

    @property
    def zero(self) -> float:
        """Returns the Unix time at which the clip's first frame was produced."""
        return self.site.first_media_request - _AGE_AT_JOIN_S

    @property
    def _listed_zero(self) -> float:
        return self.zero + (_PACKAGING_DELAY_S if self.clock in ("reference", "prft") else 0)

    def add_routes(self) -> None:
        """Adds the routes that serve /master.m3u8 and, for "fmp4", /manifest.mpd as live streams."""
        routes = self.site.routes
        routes["/manifest.mpd"] = self._send_mpd
        for playlist in self.site.root.glob("media_*.m3u8"):
            routes[f"/{playlist.name}"] = self._send_playlist
        for segment in self.site.root.glob("[01]-*"):
            routes[f"/{segment.name}"] = self._send_segment

    def mean_latency_s(self, sightings: Iterable[Sighting], start: float, end: float) -> float:
        """Returns how long after their production the frames were filmed, between two Unix times."""
        return fmean(
            sighting.time - self.zero - float(sighting.frame / sighting.clip.fps)
            for sighting in sightings
            if start <= sighting.time < end
        )

    def _send_playlist(self, handler: FileHandler) -> None:
        lines = (self.site.root / handler.path.lstrip("/")).read_text().splitlines()
        durations_s = [float(line[8:].rstrip(",")) for line in lines if line.startswith("#EXTINF:")]
        names = [line for line in lines if line and not line.startswith("#")]
        stop = min(int((time.time() - self._listed_zero) / SEGMENT_S), len(names))
        first = max(stop - _WINDOW_SEGMENTS, 0)
        playlist = ["#EXTM3U", "#EXT-X-VERSION:6", f"#EXT-X-TARGETDURATION:{SEGMENT_S}"]
        playlist.append(f"#EXT-X-MEDIA-SEQUENCE:{first + 1}")
        playlist += [line for line in lines if line.startswith(("#EXT-X-MAP", "#EXT-X-KEY"))]
        if self.clock != "none":
            playlist.append(f"#EXT-X-PROGRAM-DATE-TIME:{_iso(self._listed_zero + sum(durations_s[:first]))}")
        playlist += [f"#EXTINF:{durations_s[index]},\n{names[index]}" for index in range(first, stop)]
        reply(200, "\n".join([*playlist, ""]).encode(), Content_Type="application/vnd.apple.mpegurl")(handler)

    def _send_mpd(self, handler: FileHandler) -> None:
        reference = ""
        if self.clock == "reference":
            reference = f"""<ProducerReferenceTime id="0" type="captured"
                wallClockTime="{_iso(self.zero + SEGMENT_S)}"
                presentationTime="{SEGMENT_S * _VIDEO_TIMESCALE}"/>"""
        # Without UTCTiming, a player asks a public time server.
        mpd = f"""<MPD xmlns="urn:mpeg:dash:schema:mpd:2011" profiles="urn:mpeg:dash:profile:isoff-live:2011"
            type="dynamic" availabilityStartTime="{_iso(self._listed_zero + SEGMENT_S - _PERIOD_START_S)}"
            minBufferTime="PT2S" suggestedPresentationDelay="PT6S" timeShiftBufferDepth="PT30S">
            <Period id="0" start="PT{_PERIOD_START_S}S">
            <AdaptationSet mimeType="video/mp4">{reference}
                <Representation id="0" codecs="avc1.64001e" bandwidth="700000" width="640" height="360">
                {_template(_VIDEO_TIMESCALE)}</Representation></AdaptationSet>
            <AdaptationSet mimeType="audio/mp4">
                <Representation id="1" codecs="mp4a.40.2" bandwidth="96000">
                {_template(_AUDIO_TIMESCALE)}</Representation></AdaptationSet></Period>
            <UTCTiming schemeIdUri="urn:mpeg:dash:utc:direct:2014" value="{_iso(time.time())}"/></MPD>"""
        reply(200, mpd.encode(), Content_Type="application/dash+xml")(handler)

    def _send_segment(self, handler: FileHandler) -> None:
        file = self.site.root / handler.path.lstrip("/")
        track, number = map(int, file.stem.split("-"))
        handler.server.closing.wait(self._listed_zero + number * SEGMENT_S - time.time())
        from_s, until_s = self.outage_s
        joined_for_s = time.time() - self.site.first_media_request
        if from_s <= joined_for_s < until_s:
            handler.server.closing.wait(until_s - joined_for_s)
        body = file.read_bytes()
        if self.clock == "prft" and track == 0:
            start_s = (number - 1) * SEGMENT_S
            ntp_time = int((self.zero + start_s + _NTP_TO_UNIX_S) * 2**32)
            prft = struct.pack(">I4sIIQQ", 32, b"prft", 1 << 24, 1, ntp_time, start_s * _VIDEO_TIMESCALE)
            moof = body.index(b"moof") - 4
            body = body[:moof] + prft + body[moof:]
        reply(200, body, Content_Type="video/mp2t" if file.suffix == ".ts" else "video/mp4")(handler)


def _template(timescale: int) -> str:
    return f"""<SegmentTemplate timescale="{timescale}" duration="{SEGMENT_S * timescale}" startNumber="2"
        presentationTimeOffset="{SEGMENT_S * timescale}"
        initialization="init-$RepresentationID$.m4s" media="$RepresentationID$-$Number$.m4s"/>"""


def _iso(epoch_s: float) -> str:
    return datetime.fromtimestamp(epoch_s, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
