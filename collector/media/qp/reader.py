"""Reads the quantisers of one video's samples, and withholds those that do not stand for whole frames."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from collector.media.qp.av1 import Av1Parser
from collector.media.qp.h264 import H264Parser
from collector.media.qp.h265 import H265Parser
from collector.media.qp.parser import Parser, SampleBytes
from collector.media.qp.quantisers import Quantisers, Reading
from collector.media.qp.vp9 import Vp9Parser
from collector.media.samples import MediaError, Samples, TrackFormat
from storage.recording import Chunk

_PARSERS: dict[str, Callable[[], Parser]] = {
    "h264": H264Parser,
    "h265": H265Parser,
    "vp9": Vp9Parser,
    "av1": Av1Parser,
}
_ADAPTIVE = "the H.264 has adaptive quantisation, so its headers give the quantiser of one block only"
_MAYBE_ADAPTIVE = "the H.264 does not say whether the quantiser in its headers holds for whole frames"
_NO_B_FRAMES = "the H.265 has adaptive quantisation and no B-frames, so its headers overstate the quantiser"
_NO_FRAMES = "no video frame other than an I-frame arrived"


class QpReader:
    """Reads all the samples of one video. Call `read` as they come, and then `finish` with their chunks."""

    def __init__(self) -> None:
        # A parser keeps what later frames depend on, so each decoder configuration has its own.
        self._parsers: dict[TrackFormat, Parser] = {}
        self._first_error: str | None = None

    def read(self, samples: Samples, contents: Iterable[SampleBytes | None]) -> Samples:
        """Returns video samples with their quantisers. What cannot be read is noted, and never raised.

        Args:
            samples: A run of one video track.
            contents: The bytes of each sample, or None for one that did not arrive.
        """
        readings = np.full(len(samples.sizes), Reading.ABSENT, np.int8)
        values = np.zeros(len(samples.sizes))
        parser = None
        try:
            parser = self._parser(samples.format)
            if samples.format.qp_unread:
                raise MediaError(samples.format.qp_unread)
            for index, content in enumerate(contents):
                if content:
                    readings[index], values[index] = self._read_sample(parser, content)
        except MediaError as error:
            self._note(error)
            readings[:] = Reading.FAILED
        return replace(samples, quantisers=Quantisers(readings, values, parser.bit_depth if parser else None))

    def finish(self, chunks: Sequence[Chunk]) -> tuple[list[Chunk], str | None]:
        """Returns the chunks without the quantisers that cannot be trusted, and why any may lack theirs."""
        doubts = self._h264_doubts() | self._h265_doubts()
        reasons = [
            doubts[chunk.header] for chunk in chunks if chunk.qp is not None and chunk.header in doubts
        ]
        if self._first_error:
            reasons.append(self._first_error)
        if any(chunk.kind == "video" for chunk in chunks) and all(chunk.qp is None for chunk in chunks):
            reasons.append(_NO_FRAMES)
        trusted = [
            replace(chunk, qp=None, qp_frames=0) if chunk.header in doubts else chunk for chunk in chunks
        ]
        return trusted, reasons[0] if reasons else None

    def _parser(self, track_format: TrackFormat) -> Parser:
        if track_format not in self._parsers:
            if track_format.codec not in _PARSERS:
                unknown_codec = f"the quantiser of {track_format.codec} is not read"
                raise MediaError(track_format.qp_unread or unknown_codec)
            parser = _PARSERS[track_format.codec]()
            parser.configure(track_format.config)
            self._parsers[track_format] = parser
        return self._parsers[track_format]

    def _read_sample(self, parser: Parser, content: SampleBytes) -> tuple[Reading, float]:
        try:
            picture = parser.read(content)
        except MediaError as error:
            self._note(error)
            return Reading.FAILED, 0.0
        if picture is None:
            return Reading.ABSENT, 0.0
        return Reading.INTRA if picture.intra else Reading.INTER, picture.qp

    def _note(self, error: MediaError) -> None:
        self._first_error = self._first_error or str(error)

    def _h265_doubts(self) -> dict[str, str]:
        return {
            track_format.header: _NO_B_FRAMES
            for track_format, parser in self._parsers.items()
            if isinstance(parser, H265Parser) and parser.is_far_from_mean
        }

    def _h264_doubts(self) -> dict[str, str]:
        """Returns, by `Chunk.header`, why the H.264 of a decoder configuration cannot be trusted.

        Any macroblock may change the quantiser, and no header says whether one does. x264 does so by default,
        and then puts the top left macroblock's in the header, which over a black bar is 10 or more too low.
        So it takes evidence to trust the header: x264's own settings, or a quantiser that never moves.
        """
        parsers = {
            track_format.header: parser
            for track_format, parser in self._parsers.items()
            if isinstance(parser, H264Parser)
        }
        # Only the first segment states the settings, so they are taken to hold for the other renditions.
        stated = {parser.adaptive for parser in parsers.values()} - {None}
        doubts = {}
        for header, parser in parsers.items():
            adaptive = parser.adaptive
            if adaptive is None and stated:
                adaptive = any(stated)
            if adaptive:
                doubts[header] = _ADAPTIVE
            elif adaptive is None and not parser.has_fixed_qp:
                doubts[header] = _MAYBE_ADAPTIVE
        return doubts
