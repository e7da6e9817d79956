"""Seeds and keys that follow from values, never from the order of execution."""

import hashlib
import json


def digest(*parts: object) -> str:
    """SHA-256 of values that JSON can hold."""
    text = json.dumps(parts, sort_keys=True, default=repr)
    return hashlib.sha256(text.encode()).hexdigest()


def derive_seed(*parts: object) -> int:
    """A seed below 2**31, which every library accepts."""
    return int(digest(*parts)[:8], 16) >> 1
