"""The files that `unswbc init` gives a new bot, from the installed toolkit."""

from unswbc.init import HELPERS, TEMPLATES


def protocol_helper(language: str) -> dict[str, bytes]:
    """The files through which a bot in "c", "cpp" or "python" talks to the engine."""
    return {name: (TEMPLATES / language / name).read_bytes() for name in HELPERS[language]}


def starter(language: str) -> dict[str, bytes]:
    """The starter bot's sources, helper included. It has no bot.toml."""
    return {path.name: path.read_bytes() for path in (TEMPLATES / language).glob("*.*")}
