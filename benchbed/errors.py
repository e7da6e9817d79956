"""The errors that reach a user as a message, with no traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(ValueError):
    """Bad input. The message names the cause and the remedy."""


class UnsuitableError(UserError):
    """A method cannot work on this data. The harness skips the cell and shows the reason."""


def unknown(kind: str, given: object, choices: Iterable[object]) -> UserError:
    """The error for a mistyped name, with the nearest valid choice."""
    names = [str(choice) for choice in choices]
    nearest = get_close_matches(str(given), names, n=1, cutoff=0.5)
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    listed = ", ".join(names[:40]) + (", ..." if len(names) > 40 else "")
    return UserError(f"Unknown {kind} '{given}'.{hint} Choices: {listed or 'none'}.")
