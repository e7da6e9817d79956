"""Notes that quote a user's cells. The quotation is for the terminal, and is stored nowhere."""

_QUOTATION = "\n  In the table: "


def quoting(note: str, cells: str) -> str:
    return f"{note}{_QUOTATION}{cells}"


def shareable(note: str) -> str:
    """What may go into a result folder, a report or MLflow."""
    return note.partition(_QUOTATION)[0]
