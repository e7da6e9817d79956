"""Hiding the passwords and tokens in addresses, wherever an address is stored or shown."""

import re
import shlex
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import quote, unquote

HIDDEN = "***"
_SECRET_KEY = re.compile(r"pass|pwd|secret|token|key|sig|credential|auth|odbc", re.IGNORECASE)
#: Where an address starts. The tracking store's counts as one even if its `://` was mistyped.
_START = r"(?:(?<![\w+.-])[\w+.-]+://|(?<=tracking\.uri=)(?![\"'])|(?<=tracking\.uri=[\"']))"
_IN_VALUE = re.compile(_START + r".*?(?=[\"']?\Z)", re.DOTALL)
_IN_SENTENCE = re.compile(_START + r"\S*?(?=[\"'.,;)]*(?:\s|\Z))")


def hide_in_address(address: str) -> str:
    """The address with `***` for each secret, or for all of it if its parts are in doubt."""
    scheme, separator, rest = address.partition("://")
    if not separator:
        return HIDDEN if re.search(r":.*@|\?.*=", address) else address
    if not re.search(r"\?" if rest.startswith("/") else r"[:@?]", rest):
        return address  # A file's path, or a bare host. This spares most commands the import.
    from sqlalchemy.engine import make_url
    from sqlalchemy.exc import ArgumentError

    credentials, _, location = rest.rpartition("@")
    try:
        url, after_last_at = make_url(f"x://{rest}"), make_url(f"x://{location}")
    except (ArgumentError, ValueError):
        return f"{scheme}://{HIDDEN}"
    # An unescaped @ or ? in a secret moves the rest of it into the host, the path or the query.
    if "?" in credentials or url._replace(username=None, password=None) != after_last_at:
        return f"{scheme}://{HIDDEN}"
    shown = url.update_query_dict({key: HIDDEN for key in url.query if _SECRET_KEY.search(key)})
    if url.password is None and url.username and scheme.startswith("http"):
        shown = shown.set(username=HIDDEN)  # A token.
    if url.password is None and shown == url:
        return address
    return scheme + shown.render_as_string(hide_password=True)[1:].replace(quote(HIDDEN), HIDDEN)


def hide_secrets(value: Any) -> Any:
    """A copy of a command's word, a setting, or nested mappings and lists of them."""
    if isinstance(value, Mapping):
        return {
            key: hide_in_address(item)
            if key == "uri" and isinstance(item, str)
            else hide_secrets(item)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return type(value)(map(hide_secrets, value))
    if isinstance(value, str):
        return _IN_VALUE.sub(lambda match: hide_in_address(match[0]), value)
    return value


def hide_in_command(command: str) -> str:
    """For a line that `shlex.join` made."""
    words = shlex.split(command)
    return command if (shown := hide_secrets(words)) == words else shlex.join(shown)


def hide_in_message(message: str, given: Iterable[str] = ()) -> str:
    """`given` are the words or addresses that the message may quote, whole or in pieces."""
    for word in given:
        if (shown := hide_secrets(word)) == word:
            continue
        message = message.replace(word, shown)
        # A library that splits the address wrongly names a piece of the password as the host.
        pieces = _pieces(word) - _pieces(shown)
        for piece in sorted(pieces, key=len, reverse=True):
            whole = rf"(?<![^\W_]){re.escape(piece)}(?![^\W_])"
            message = re.sub(whole, HIDDEN, message, flags=re.IGNORECASE)
    return _IN_SENTENCE.sub(lambda match: hide_in_address(match[0]), message)


def _pieces(address: str) -> set[str]:
    return set(re.findall(r"[^\s@:/?#&=\[\]\"'\\]+", f"{address} {unquote(address)}"))
