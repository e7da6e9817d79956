"""Plain text for LaTeX: escaped, measured, and broken into lines."""

import re
import unicodedata
from functools import cache

from benchbed.report.wording import one_line

_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
_LATEX = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        # At the start of a row these would be read as arguments of the line break before it.
        **{character: f"{{{character}}}" for character in "[]*"},
        **{
            unicodedata.lookup(
                f"GREEK {'SMALL' if name.islower() else 'CAPITAL'} LETTER {name}".upper().replace(
                    "LAMBDA", "LAMDA"
                )
            ): f"$\\{name}$"
            for name in _GREEK.split()
        },
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "±": r"$\pm$",
        "²": r"$^2$",
        "†": r"$^\dagger$",
        "‡": r"$^\ddagger$",
        "≤": r"$\leq$",
        "≥": r"$\geq$",
        "\N{MINUS SIGN}": "$-$",
    }
)
#: In em, at least the width in Computer Modern, which is wider than Times. Others count as 1.05.
_WIDTHS = {
    character: width
    for width, characters in {
        0.29: "il.,:;!'[]|",
        0.35: " jf-",
        0.41: "rst()I",
        0.47: "cez²†‡",
        0.52: '0123456789agoJ/*$?"{}\\',
        0.58: "bdhknpquvxyS",
        0.72: "EFLPZ",
        0.81: "wABCDGHKNOQRTUVXY=+<>±&_@\N{MINUS SIGN}",
        0.87: "m%#",
    }.items()
    for character in characters
}
_BOLD = 1.17
#: A line may break after a space or a sign that joins words, and before a bracket.
_PIECE = re.compile(r"\[?[^\s,=_/\[]*[\s,=_/]*")
_LONG_WORD = re.compile(r"\S{19,}")


def escape(text: str) -> str:
    return re.sub("-(?=-)", "-{}", one_line(text).translate(_LATEX))


def escape_paragraph(text: str) -> str:
    """With places to break inside any word that could be longer than a line."""
    broken = _LONG_WORD.sub(lambda word: "\0".join(wrap(word[0], 8)), one_line(text))
    return r"\hspace{0pt}".join(map(escape, broken.split("\0")))


def width(text: str, bold: bool = False) -> float:
    """In em."""
    return sum(map(_width, text)) * (_BOLD if bold else 1)


def longest_piece(text: str, bold: bool = False) -> float:
    """The width of the longest part that `wrap` would rather not break."""
    return max(width(piece.rstrip(), bold) for piece in _PIECE.findall(text))


def wrap(text: str, room: float, bold: bool = False) -> list[str]:
    """Lines of at most `room` em."""

    def fits(line: str) -> bool:
        return width(line.rstrip(), bold) <= room + 1e-9

    if fits(text):
        return [text]
    lines = [""]
    for piece in _PIECE.findall(text):
        for part in [piece] if fits(piece) else piece:
            if lines[-1] and not fits(lines[-1] + part):
                lines.append("")
            lines[-1] += part
    return [line.strip() for line in lines]


@cache
def _width(character: str) -> float:
    """An accent adds no width."""
    return _WIDTHS.get(unicodedata.normalize("NFD", character)[0], 1.05)
