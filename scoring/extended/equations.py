"""Defines the extended score of a second and of a session.

Every step is monotonic as long as no coefficient is negative and no share exceeds 1. So the score never falls
when a bitrate rises or a QP falls, and never rises when a stall is added or grows longer. That is why there
is no term for switching: it would punish a rise in the bitrate.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scoring.avqbits import video as avqbits
from scoring.avqbits.sampling import VideoSamples
from scoring.p1203 import video as p1203
from scoring.p1203.integration import Stalls
from scoring.p1203.series import Floats, RaggedLayout

COEFFICIENTS = Path(__file__).with_name("coefficients.json")

# Just above the best coding MOS of any of the published models, so that the distance from it is never 0.
_CODING_CEILING = 4.7
# The largest picture and the highest frame rate that viewers rated. More than that gains nothing.
_FULL_PIXELS, _FULL_FPS = 3840 * 2160, 60
_FLUID_FPS = 24
_TRANSPARENT_AUDIO = 4.5  # an O.21 that AAC-LC reaches at about 96 kbit/s
_REFERENCE_S = 30
# The rated sessions last from 10 s to nearly 5 minutes.
MIN_RATED_S, MAX_RATED_S = 10, 300


@dataclass(frozen=True)
class Coefficients:
    """The fitted numbers. `picture_quality`, `pool_quality` and `stall_index` show where each one stands."""

    top: float
    coding: float
    coding_power: float
    p1203_share: float
    newer_codec_gain: float
    qp_share: float
    upscaling: float
    upscaling_power: float
    below_60_fps: float
    below_24_fps: float
    handheld_coding_share: float
    handheld_upscaling_share: float
    audio_share: float
    pessimism: float
    recency: float
    loading: float
    stall: float
    stall_power: float
    stall_recency: float
    dilution: float
    stalled_time: float


def read_coefficients() -> Coefficients:
    """Reads the bundled coefficients."""
    return Coefficients(**json.loads(COEFFICIENTS.read_bytes()))


class Impairments(NamedTuple):
    """What impairs the picture of each second. No coefficient enters these.

    The first three are ln(4.7 - coding MOS) by a published model. AVQBits' Mode 3 gives NaN without a QP.
    The "shortfalls" are natural logarithms of a ratio, and at least 0.
    """

    p1203_coding: Floats
    metadata_coding: Floats
    qp_coding: Floats
    coded_shortfall: Floats  # of the coded pixels, from 4K
    shown_shortfall: Floats  # of the shown pixels, from 4K; at most `coded_shortfall`
    shortfall_from_60_fps: Floats
    shortfall_from_24_fps: Floats
    is_newer_codec: NDArray[np.bool_]  # than H.264, the only one that P.1203 knows
    handheld: NDArray[np.bool_]


def impairments_of(seconds: VideoSamples, handheld: NDArray[np.bool_]) -> Impairments:
    """Runs the published coding models. A handheld device has its own coefficients, so they assume a PC."""
    codec = seconds.codec.astype(np.intp)
    pictures = avqbits.Pictures(seconds.fps, seconds.coded_pixels, codec, np.zeros_like(codec))
    quant = p1203.estimated_quant(seconds.bitrate_kbps, seconds.coded_pixels, seconds.fps)
    return Impairments(
        np.log(_CODING_CEILING - p1203.coding_mos(quant)),
        np.log(_CODING_CEILING - avqbits.coding_mos_from_metadata(pictures, seconds.bitrate_kbps)),
        np.log(_CODING_CEILING - avqbits.coding_mos_from_qp(pictures, seconds.qp, seconds.bit_depth)),
        _shortfall(seconds.coded_pixels, _FULL_PIXELS),
        _shortfall(np.maximum(seconds.display_pixels, seconds.coded_pixels), _FULL_PIXELS),
        _shortfall(seconds.fps, _FULL_FPS),
        _shortfall(seconds.fps, _FLUID_FPS),
        codec > 0,
        handheld,
    )


def picture_quality(seconds: Impairments, fit: Coefficients) -> Floats:
    """Returns each second's score: 1 + 4 sigmoid(top - coding loss - upscaling loss - frame-rate loss).

    The coding loss is a power of a weighted geometric mean of the published models' losses. A known QP only
    moves that mean, so scores with and without it share one scale. The upscaling loss is what the coded size
    loses against 4K, less what the shown size would, so it is 0 for a picture that is not enlarged.
    """
    p1203_coding = seconds.p1203_coding - fit.newer_codec_gain * seconds.is_newer_codec
    blend = fit.p1203_share * p1203_coding + (1 - fit.p1203_share) * seconds.metadata_coding
    with_qp = fit.qp_share * seconds.qp_coding + (1 - fit.qp_share) * blend
    coding = fit.coding * np.exp(fit.coding_power * np.where(np.isnan(with_qp), blend, with_qp))
    upscaling = fit.upscaling * (
        seconds.coded_shortfall**fit.upscaling_power - seconds.shown_shortfall**fit.upscaling_power
    )
    on_handheld = fit.handheld_coding_share * coding + fit.handheld_upscaling_share * upscaling
    loss = np.where(seconds.handheld, on_handheld, coding + upscaling)
    loss += (
        fit.below_60_fps * seconds.shortfall_from_60_fps + fit.below_24_fps * seconds.shortfall_from_24_fps
    )
    quality: Floats = 3 + 2 * np.tanh((fit.top - loss) / 2)  # This form of the sigmoid cannot overflow.
    return quality


def audiovisual_quality(picture: Floats, audio: Floats, fit: Coefficients) -> Floats:
    """Returns each second's picture score, lowered where P.1203's audio quality is less than transparent."""
    audio_loss = np.maximum(_TRANSPARENT_AUDIO - audio, 0) / (_TRANSPARENT_AUDIO - 1)
    return 1 + (picture - 1) * (1 - fit.audio_share * audio_loss)


def pool_quality(layout: RaggedLayout, quality: Floats, fit: Coefficients) -> Floats:
    """Returns each session's soft minimum of its seconds' quality, in which late seconds weigh more.

    That is -ln(the weighted mean of exp(-pessimism quality)) / pessimism. A steady session keeps its quality.
    """
    weights = np.exp(fit.recency * layout.index / layout.lengths[layout.owner])
    mean = layout.sum(weights * np.exp(-fit.pessimism * quality)) / layout.sum(weights)
    return -np.log(mean) / fit.pessimism


def stall_index(stalls: Stalls, fit: Coefficients) -> Floats:
    """Returns the share of its quality above 1 that each session keeps after waiting: exp(-summed losses).

    A stall's loss grows with a power of its length, and is greater near the end. A longer session dilutes it.
    Beyond the longest rated session only the rate of stalls counts, so that an hour scores like its parts.
    A further loss is proportional to the stalled time, so that a session which mostly waits tends to 1.
    """
    played_s = stalls.seconds[stalls.owner]
    is_loading = stalls.position_s == 0
    loading_loss = fit.loading * ((1 + stalls.length_s) ** fit.stall_power - 1)
    lateness = np.exp(fit.stall_recency * (stalls.position_s / played_s - 1))
    stall_loss = fit.stall * stalls.length_s**fit.stall_power * lateness
    # The start-up is the same wait however early the session was stopped.
    rated_s = np.clip(played_s, np.where(is_loading, MIN_RATED_S, 1), MAX_RATED_S)
    dilution = (rated_s / _REFERENCE_S) ** fit.dilution * np.maximum(played_s / MAX_RATED_S, 1)
    stall_loss = stall_loss / dilution + fit.stalled_time * stalls.length_s / played_s
    return np.exp(-stalls.sum(np.where(is_loading, loading_loss / dilution, stall_loss)))


def session_mos(pooled_quality: Floats, index: Floats) -> Floats:
    """Returns each session's score from the results of `pool_quality` and `stall_index`."""
    return np.clip(1 + (pooled_quality - 1) * index, 1, 5)


def _shortfall(values: Floats, full: float) -> Floats:
    shortfall: Floats = np.log(np.maximum(full / values, 1))
    return shortfall
