"""The extended score: qoelab's own MOS for every codec, size and frame rate. It is no ITU standard.

It blends the coding losses of P.1203 and AVQBits, and has its own terms for everything else.
`equations` defines it, and scripts/fit_extended.py fits its coefficients to viewers' ratings.
"""
