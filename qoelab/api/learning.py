"""Finds what `train`, `predict` and `translate` learn from: sessions, and profiles of viewers.

A profile is a synthetic kind of viewer. The bundled sample is a set of lab sessions that ships with qoelab.
"""

from collector.lab.sample import SESSIONS
from modeling.augmentation.profiles import BUNDLED, Profile, read_profiles
from modeling.source import SessionSource
from qoelab.api.arguments import File, OneOrMany, to_address, to_path, to_tuple


def session_source(db: File | None, probe: OneOrMany = None) -> SessionSource:
    """Returns the store's sessions as a source, with the bundled sample to fall back on."""
    return SessionSource(to_address(db), SESSIONS, to_tuple(probe))


def viewer_profiles(file: File | None) -> dict[str, Profile]:
    """Returns the profiles in a TOML file by their names, or else the bundled ones."""
    return read_profiles(to_path(file or BUNDLED))
