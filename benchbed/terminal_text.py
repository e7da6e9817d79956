"""Users' text on its way to a terminal, where a control character would be a command."""

import re

# C0 and C1 controls but tab and newline; marks that reorder text; bytes that were not UTF-8.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object) -> str:
    r"""The text with each control character spelt out, such as `\x1b`."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], str(text))
