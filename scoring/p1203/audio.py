"""Audio quality, O.21 (P.1203.2)."""

import numpy as np

from scoring.p1203.scale import mos_from_quality
from scoring.p1203.series import Floats, Ints

# codec: (k, c)
CODECS = {"mp2": (-0.02, 15.48), "ac3": (-0.03, 15.70), "aaclc": (-0.05, 14.60), "heaac": (-0.11, 20.06)}
_COEFFICIENTS = np.array(list(CODECS.values()))


def audio_quality(bitrate_kbps: Floats, codec: Ints) -> Floats:
    """O21 = M(100 - 100 exp(k b) - c) for bitrate b; `codec` is a position in CODECS."""
    k, c = _COEFFICIENTS[codec].T
    return mos_from_quality(100 - 100 * np.exp(k * bitrate_kbps) - c)


# That of the best codec at an unlimited bitrate.
BEST_SCORE = float(audio_quality(np.array(np.inf), np.arange(len(CODECS))).max())
