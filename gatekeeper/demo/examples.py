"""The example bots, and three changes to one of them that deserve three different answers."""

from pathlib import Path

from gatekeeper.games.unswbc.manifest import read_manifest
from gatekeeper.games.unswbc.starters import protocol_helper

BOTS = Path(__file__).with_name("bots")

_FOLDERS = {
    "forager": ("forager",),
    "forager_py": ("forager_py",),
    "grazer": ("sparring", "grazer"),
    "rammer": ("sparring", "rammer"),
}
NAMES = tuple(_FOLDERS)


def example(name: str) -> dict[str, bytes]:
    """A bot that is ready to build, with the protocol helper of the installed toolkit."""
    files = {
        path.name: path.read_bytes()
        for folder in _FOLDERS[name]
        for path in sorted((BOTS / folder).glob("*.*"))
    }
    return files | protocol_helper(read_manifest(files).language)
