"""Computes AVQBits' score of a picture, from 1 to 5. The symbols are those of `scoring.p1203.video`.

Each mode yields a "coding MOS", alpha + beta exp(gamma q + delta), from a quantiser q that runs from 0 to 1.
Mode 0 estimates q from metadata and Mode 1 from frame sizes, while Mode 3 is given it.
"""

from dataclasses import dataclass

import numpy as np

from scoring.avqbits import coefficients
from scoring.p1203.scale import mos_from_quality, quality_from_mos
from scoring.p1203.series import Floats, Integers

# AV1 has no published coefficients. It is scored as VP9 at this many times its bitrate, which is the median
# ratio of their bitrates at equal VMAF in the encodes of Robitza et al. (Mile-High Video 2022).
AV1_BITRATE_FACTOR = 1.34


@dataclass(frozen=True)
class Pictures:
    """Describes the video on the screen, with an entry for each second."""

    fps: Floats
    coded_pixels: Floats
    codec: Integers  # a position in `scoring.p1203.video.CODECS`
    device: Integers  # 0 for a PC or a television, and 1 for a phone or a tablet


def coding_mos_from_metadata(pictures: Pictures, bitrate_kbps: Floats) -> Floats:
    """Returns Mode 0's coding MOS, with QP = a0 + a1 ln(b / 1.024) + a2 ln P + a3 ln f."""
    a0, a1, a2, a3 = coefficients.METADATA_QP[pictures.device, pictures.codec].T
    qp = (
        a0
        + a1 * np.log(bitrate_kbps / 1.024)
        + a2 * np.log(pictures.coded_pixels)
        + a3 * np.log(pictures.fps)
    )
    curve = coefficients.METADATA_CODING[pictures.device, pictures.codec].T
    return _coding_mos(qp / coefficients.TOP_QP[pictures.codec], curve)


def coding_mos_from_frame_sizes(pictures: Pictures, mean_bytes: Floats, intra_ratio: Floats) -> Floats:
    """Returns Mode 1's coding MOS, with QP = a0 + a1 ln n + a2 ln P + a3 ln f + a4 ln r.

    n is the mean size of the frames other than I-frames, and r that of the I-frames divided by n.
    """
    a0, a1, a2, a3, a4 = coefficients.FRAME_SIZE_QP[pictures.device, pictures.codec].T
    qp = a0 + a1 * np.log(mean_bytes) + a2 * np.log(pictures.coded_pixels) + a3 * np.log(pictures.fps)
    qp += a4 * np.log(intra_ratio)
    curve = coefficients.FRAME_SIZE_CODING[pictures.device, pictures.codec].T
    return _coding_mos(qp / coefficients.TOP_QP[pictures.codec], curve)


def coding_mos_from_qp(pictures: Pictures, qp: Floats, bit_depth: Floats) -> Floats:
    """Returns Mode 3's coding MOS. Any depth above 8 bits counts as 10."""
    depth = (bit_depth > 8).astype(np.intp)
    table = coefficients.QUANTISER_CODING[pictures.device, pictures.codec, depth].T
    return _coding_mos(qp / table[0], table[1:])


def picture_score(pictures: Pictures, coding_mos: Floats, display_pixels: Floats, mode: int) -> Floats:
    """Returns M(100 - Dq - Du - Dt), stretched from the range of 1 to 4.5 to that of 1 to 5.

    Dq = 100 - R(coding MOS), Du = x ln(y P / S) and Dt = z ln(k f / 60). Each lies between 0 and 100.
    """
    scaling = coefficients.QUANTISER_SCALING if mode == 3 else coefficients.METADATA_SCALING
    x, y, z, k = scaling[pictures.device].T
    quality = quality_from_mos(np.clip(coding_mos, 1, 5))
    quality -= np.clip(x * np.log(y * pictures.coded_pixels / display_pixels), 0, 100)
    quality -= np.clip(z * np.log(k * pictures.fps / 60), 0, 100)
    return np.minimum(1 + (mos_from_quality(quality) - 1) * 8 / 7, 5)


def _coding_mos(quantiser: Floats, curve: Floats) -> Floats:
    alpha, beta, gamma, delta = curve
    mos: Floats = alpha + beta * np.exp(gamma * quantiser + delta)
    return mos
