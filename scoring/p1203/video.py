"""Computes O.22, the video quality of each second (ITU-T P.1203.1).

H.265 and VP9 are scored by TU Ilmenau's codec extension, which is not part of the standard.
The equations use these symbols, and M and R from `scale`:

    b   the bitrate in kbit/s          Dq   the loss from coding
    f   the frame rate                 Du   the loss from upscaling
    P   the pixels of a coded frame    Dt   the loss from a low frame rate
    S   the pixels of the display

Each loss is on the quality scale from 0 to 100.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from scoring.p1203.scale import mos_from_quality, quality_from_mos
from scoring.p1203.series import Floats, Integers

# For each codec, the cubic polynomial that maps an H.264 score to its own, with the highest power first.
CODECS = {
    "h264": (0.0, 0.0, 1.0, 0.0),
    "h265": (-0.05196039, 0.39430046, 0.17486221, 0.50008018),
    "vp9": (-0.04129014, 0.30953836, 0.32314399, 0.5284358),
}
_POLYNOMIALS = np.array(list(CODECS.values()))
# The cubic polynomial that maps a score on a PC to that on a handheld device.
_HANDHELD = (0.03409, -0.36936, 2.12382, -0.60293)


@dataclass(frozen=True)
class Pictures:
    """Describes the video on the screen, with an entry for each second.

    Modes 1 and 3 give the `coding_loss`, Dq. Without it, Mode 0 estimates it from the bitrate.
    """

    bitrate_kbps: Floats
    fps: Floats
    coded_pixels: Floats
    display_pixels: Floats
    codec: Integers  # a position in CODECS
    handheld: NDArray[np.bool_]
    coding_loss: Floats | None = None


def coding_loss(bitrate_kbps: Floats, coded_pixels: Floats, fps: Floats) -> Floats:
    """Returns Mode 0's Dq."""
    return loss_of_quant(estimated_quant(bitrate_kbps, coded_pixels, fps))


def estimated_quant(bitrate_kbps: Floats, coded_pixels: Floats, fps: Floats) -> Floats:
    """Returns how coarsely the encoder quantised, as Mode 0 estimates it without seeing the stream.

    quant = 11.9983519 - 2.99991847 ln(41.2475074001 + ln b + ln(b² / (P f) + 0.13183165961))
    """
    density = bitrate_kbps**2 / (coded_pixels * fps)
    quant: Floats = 11.9983519 - 2.99991847 * np.log(
        41.2475074001 + np.log(bitrate_kbps) + np.log(density + 0.13183165961)
    )
    return quant


def coding_mos(quant: Floats) -> Floats:
    """Returns 4.66 - 0.07 exp(4.06 quant), the MOS as far as coding goes. It may lie below 1."""
    return 4.66 - 0.07 * np.exp(4.06 * quant)


def loss_of_quant(quant: Floats, complexity: Floats | float = 0.0) -> Floats:
    """Returns Dq = 100 - R(clip(`coding_mos`, 1, 5) + complexity). Only Mode 1 has a complexity."""
    return 100 - quality_from_mos(np.clip(coding_mos(quant), 1, 5) + complexity)


def upscaling_loss(coded_pixels: Floats, display_pixels: Floats) -> Floats:
    """Returns Du = 72.61 log10(0.32 (S / P - 1) + 1), or 0 where the picture is not scaled up."""
    stretch = np.maximum(display_pixels / coded_pixels, 1)
    loss: Floats = np.clip(72.61 * np.log10(0.32 * (stretch - 1) + 1), 0, 100)
    return loss


def frame_rate_loss(fps: Floats, remaining_quality: Floats) -> Floats:
    """Returns Dt = (100 - Dq - Du)(30.98 - 1.29 f) / (64.65 + f) below 24 fps, and otherwise 0.

    `remaining_quality` is the first factor.
    """
    return np.where(fps < 24, np.clip(remaining_quality * (30.98 - 1.29 * fps) / (64.65 + fps), 0, 100), 0)


def video_quality(
    pictures: Pictures, *, compression: bool = True, resolution: bool = True, frame_rate: bool = True
) -> Floats:
    """Returns O22 = M(100 - Dq - Du - Dt), mapped to the device and then to the codec.

    The keywords switch an impairment off, for `explain`. Its loss is then the smallest possible: none for
    resolution and frame rate, and that of an unlimited bitrate for compression.
    """
    bitrate_kbps = pictures.bitrate_kbps if compression else np.full_like(pictures.bitrate_kbps, np.inf)
    if compression and pictures.coding_loss is not None:
        quality = 100 - pictures.coding_loss
    else:
        quality = 100 - coding_loss(bitrate_kbps, pictures.coded_pixels, pictures.fps)
    if resolution:
        quality -= upscaling_loss(pictures.coded_pixels, pictures.display_pixels)
    if frame_rate:
        quality -= frame_rate_loss(pictures.fps, quality)
    mos = mos_from_quality(quality)
    mos = np.where(pictures.handheld, np.clip(np.polyval(_HANDHELD, mos), 1, 5), mos)
    a, b, c, d = _POLYNOMIALS[pictures.codec].T
    o22: Floats = np.clip(((a * mos + b) * mos + c) * mos + d, 1, 5)
    return o22
