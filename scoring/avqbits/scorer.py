"""Scores whole sessions with AVQBits' video quality and P.1203's audio model and integration."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scoring.avqbits import video
from scoring.avqbits.sampling import VideoSamples, require_qp, sample_video
from scoring.p1203.document import parse_document
from scoring.p1203.records import ParsedDocument, VideoSegments
from scoring.p1203.sampling import SampledDocument, sample_audio
from scoring.p1203.scores import P1203Scorer
from scoring.p1203.series import Floats

# The displays that the models were built for: that of a PC, and that of a handheld device. With the size of a
# smaller one, they rate low resolutions far too well.
DISPLAYS = ((3840, 2160), (2560, 1440))
_DISPLAY_PIXELS = np.prod(DISPLAYS, axis=1, dtype=np.float64)
_MAX_FPS = 61  # A rate measured on 60 fps video may lie a little above 60.
_MIN_PIXELS, _MAX_PIXELS = 320 * 136, 4096 * 2176  # 180p cropped to a cinema picture, and cinema's 4K


class AvqbitsScorer(P1203Scorer):
    """Scores by AVQBits from metadata (Mode 0), frame sizes (Mode 1) or each segment's mean QP (Mode 3)."""

    family = "avqbits"

    def sample(self, document: Mapping[str, Any]) -> SampledDocument:
        parsed = parse_document(document)
        segments = parsed.video_segments("AVQBits")
        if self.mode == 3:
            parsed.video_facts.read_each(require_qp)
        samples = sample_video(parsed, segments, with_qp=self.mode == 3, with_frames=self.mode == 1)
        notes = coding_limits(parsed, segments)
        if self.mode == 1 and (seconds := np.isnan(VideoSamples(*samples).mean_bytes).sum()):
            notes.append(f"The segments of {seconds} s lack I-frames or others, and were scored in Mode 0.")
        if self.mode != 3 and any(entry.get("qp") is not None for entry in parsed.video_facts.entries):
            notes.append("The segments' QP was not used; `mode=3` would use it.")
        return SampledDocument(parsed, sample_audio(parsed), samples, tuple(notes))

    def video_quality(self, samples: Floats, handheld: NDArray[np.bool_]) -> Floats:
        seconds, device = VideoSamples(*samples), handheld.astype(np.intp)
        pictures = video.Pictures(seconds.fps, seconds.coded_pixels, seconds.codec.astype(np.intp), device)
        if self.mode == 3:
            coding_mos = video.coding_mos_from_qp(pictures, seconds.qp, seconds.bit_depth)
        else:
            coding_mos = video.coding_mos_from_metadata(pictures, seconds.bitrate_kbps)
        if self.mode == 1:
            from_sizes = video.coding_mos_from_frame_sizes(pictures, seconds.mean_bytes, seconds.intra_ratio)
            coding_mos = np.where(np.isnan(from_sizes), coding_mos, from_sizes)
        score = video.picture_score(pictures, coding_mos, _DISPLAY_PIXELS[device], self.mode)
        # P.1203's integration expects scores of up to about 4.5, so AVQBits' final stretch is undone.
        return 1 + (score - 1) * 7 / 8

    def media_notes(self, sampled: SampledDocument) -> list[str]:
        width, height = DISPLAYS[sampled.document.handheld]
        display = f"The picture was scored as seen on AVQBits' own display of {width}x{height}."
        return [display, *sampled.notes, *sampled.document.assumptions]


def coding_limits(document: ParsedDocument, segments: VideoSegments) -> list[str]:
    """Returns the sentences on codecs, sizes and frame rates that AVQBits was not built for."""
    notes = []
    for name, scored_as in list(document.video_facts.codecs.items())[:4]:
        if name == "av1":
            notes.append(
                f"AV1 was scored as VP9 with {video.AV1_BITRATE_FACTOR} times the bits, or with the same"
                " quantiser index. This rule is qoelab's own."
            )
        elif name != scored_as:
            notes.append(f"The model has no mapping for this video codec: {name} was scored as {scored_as}.")
    if segments.coded_pixels.min() < _MIN_PIXELS or segments.coded_pixels.max() > _MAX_PIXELS:
        notes.append("The resolution is outside the validated 180p to 2160p.")
    if (fps := segments.fps.max()) > _MAX_FPS:
        notes.append(f"The frame rate is above the validated 60 fps ({fps:.4g} fps).")
    return notes
