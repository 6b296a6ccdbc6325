"""Creates the placeholder that replaces a secret, such as REDACTED-0123456789ab.

Different values get different placeholders, so that different addresses do not merge into one target.
"""

import contextlib
import hashlib
import hmac
import os
import re
import secrets
import tempfile
from functools import cache
from pathlib import Path

from platformdirs import user_state_path

MARK = "REDACTED"
# A placeholder in a page's words has no digest. One in a host's name is in lower case.
PLACEHOLDER = re.compile(rf"{MARK}(?:-[0-9a-f]{{12}})?|{MARK.lower()}-[0-9a-f]{{12}}")
_OLD_PLACEHOLDER = re.compile(rf"{MARK}-[0-9a-f]{{6}}(?![0-9a-f])")

_DIGITS = 12
_KEY_BYTES = 32


def placeholder(value: str) -> str:
    """Returns a placeholder with a keyed digest. Without this account's key, nobody can test a guess."""
    digest = hmac.digest(_key(user_state_path("qoelab")), value.encode(errors="replace"), "sha256")
    return f"{MARK}-{digest.hex()[:_DIGITS]}"


def unkeyed_placeholder(value: str) -> str:
    """Returns a placeholder that is the same on every probe. `value` must be too random to guess."""
    return f"{MARK}-{hashlib.sha256(value.encode(errors='replace')).hexdigest()[:_DIGITS]}"


def rekeyed(text: str) -> str:
    """Replaces the placeholders of releases before 0.5.0, whose digests had no key, with keyed ones."""
    return _OLD_PLACEHOLDER.sub(lambda old: placeholder(old[0]), text)


@cache
def _key(state_folder: Path) -> bytes:
    """Reads the key, or creates it at first use. A key that cannot be saved lasts as long as the process."""
    file, new_key = state_folder / "digest.key", secrets.token_bytes(_KEY_BYTES)
    with contextlib.suppress(OSError):
        if not file.exists():
            state_folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=state_folder, buffering=0) as draft:
                draft.write(new_key)
                os.fsync(draft.fileno())
                # Unlike a rename, a link fails if another process has just made the key.
                os.link(draft.name, file)
    try:
        return file.read_bytes() or new_key
    except OSError:
        return new_key
