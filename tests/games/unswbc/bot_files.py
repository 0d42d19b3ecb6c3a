"""Small bots, written out in a test."""

from gatekeeper.games.registry import load_game
from gatekeeper.settings import Settings

_GAME = load_game(Settings().cache)
set_switches, read_switch = _GAME.set_switches, _GAME.read_switch
list_switches = _GAME.list_switches


def bot(files, language="c++", include='["*"]'):
    manifest = f'[project]\nlanguage = "{language}"\ninclude = {include}\n'
    return {
        path: contents.encode() if isinstance(contents, str) else contents
        for path, contents in {"bot.toml": manifest, **files}.items()
    }


def as_windows_saves(contents):
    return b"\xef\xbb\xbf" + contents.replace(b"\n", b"\r\n")


def write(files, folder):
    for path, contents in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(contents)
