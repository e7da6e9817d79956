"""Reading a subcommand's words."""

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from benchbed.config.overrides import parse_overrides
from benchbed.config.settings import as_path, check_settings, read_settings, resolve

if TYPE_CHECKING:
    from benchbed.report.render.latex import Paper


def is_argument(word: str) -> bool:
    """An existing path is an argument, even with `=`."""
    return "=" not in word or as_path(word).exists()


def read_words(
    words: Sequence[str], defaults: Mapping[str, Any], others: Collection[str] = ()
) -> tuple[list[str], dict[str, Any]]:
    """The plain arguments, and the settings. `others` are offered when a key is mistyped."""
    arguments = [word for word in words if is_argument(word)]
    overrides = parse_overrides([word for word in words if word not in arguments], {}, False)
    return arguments, check_settings(resolve(read_settings(defaults, overrides, others), {}))


def read_paper(words: Sequence[str], earlier: Mapping[str, Any]) -> tuple["Paper", list[str]]:
    """The keys for a paper, taken as typed and laid over `earlier`, and the other words."""
    from benchbed.report.render.latex import Paper

    settings, names, rest = dict(earlier), dict(earlier.get("names", {})), []
    for word in words:
        key, equals, text = word.partition("=")
        if equals and key in ("text_width", "label_prefix"):
            settings[key] = text
        elif equals and key.startswith("names."):
            names[key.removeprefix("names.")] = text
        else:
            rest.append(word)
    settings["names"] = names
    return Paper(**settings), rest
