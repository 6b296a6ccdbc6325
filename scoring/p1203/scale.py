"""Converts between P.1203's two scales: the quality Q from 0 to 100, on which losses add up, and the MOS."""

import numpy as np

from scoring.p1203.series import Floats


def mos_from_quality(quality: Floats) -> Floats:
    """Returns M(Q) = 1.05 + 0.0385 Q + 7e-6 Q (Q - 60)(100 - Q), with the quality Q clipped to 0..100."""
    q = np.clip(quality, 0, 100)
    return 1.05 + 0.0385 * q + 7e-6 * q * (q - 60) * (100 - q)


# M dips just above Q = 0 and has no inverse there, so the table skips to where it has recovered.
_QUALITIES = np.concatenate([[0.0], np.arange(3.25, 100.25, 0.25)])
_SCORES = mos_from_quality(_QUALITIES)


def quality_from_mos(mos: Floats) -> Floats:
    """Returns R(mos), the inverse of M, by linear interpolation. It is flat beyond the range of M."""
    quality: Floats = np.interp(mos, _SCORES, _QUALITIES)
    return quality
