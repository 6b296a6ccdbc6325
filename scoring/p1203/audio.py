"""Computes O.21, the audio quality of each second (ITU-T P.1203.2)."""

import numpy as np

from scoring.p1203.scale import mos_from_quality
from scoring.p1203.series import Floats, Integers

# For each codec, the coefficients (k, c) of `audio_quality`.
CODECS = {"mp2": (-0.02, 15.48), "ac3": (-0.03, 15.70), "aaclc": (-0.05, 14.60), "heaac": (-0.11, 20.06)}
_COEFFICIENTS = np.array(list(CODECS.values()))


def audio_quality(bitrate_kbps: Floats, codec: Integers) -> Floats:
    """Returns O21 = M(100 - 100 exp(k b) - c).

    b is the bitrate, and M is `mos_from_quality`. k says how fast the codec's loss falls as the bitrate
    rises, and c is the loss that remains at any bitrate. `codec` holds positions in CODECS.
    """
    k, c = _COEFFICIENTS[codec].T
    return mos_from_quality(100 - 100 * np.exp(k * bitrate_kbps) - c)


# The highest possible O.21: that of the best codec at an unlimited bitrate.
BEST_SCORE = float(audio_quality(np.array(np.inf), np.arange(len(CODECS))).max())
