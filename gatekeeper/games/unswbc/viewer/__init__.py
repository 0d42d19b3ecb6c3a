"""Watching a game: its course in three numbers a round, its boards, and the contest's viewer."""

import zipfile
from functools import cache
from importlib import resources
from pathlib import Path

import unswbc

from gatekeeper.errors import BadInput
from gatekeeper.games.play import SIDES, Side
from gatekeeper.games.unswbc.kpis.tally import Tally
from gatekeeper.games.unswbc.replay import container, decode
from gatekeeper.games.unswbc.replay.events import Kind
from gatekeeper.games.unswbc.viewer.recording import QUEEN, BattlecodeRecording
from gatekeeper.games.watching import Recording, Series

_UNPLOTTED = Kind.COUNTDOWN, Kind.ACTION, Kind.PING, Kind.LOG, Kind.INDICATOR, Kind.COMPLAINT


class BattlecodeViewer:
    food = "pearl"
    leader = QUEEN

    def series(self, replay: bytes) -> dict[Side, Series]:
        tally = Tally(decode(replay, skipping=_UNPLOTTED))
        tables = {"Units": tally.units, "Pearls eaten": tally.pearls, "Length": tally.total_length}
        return {
            side: {name: table[team, : tally.played + 1].tolist() for name, table in tables.items()}
            for team, side in enumerate(SIDES)
        }

    def recording(self, replay: bytes) -> Recording:
        return BattlecodeRecording(decode(replay))

    def own_files(self) -> dict[str, bytes]:
        return _own_files()

    def plain(self, replay: bytes) -> bytes:
        return container.decompress(replay)


@cache
def _own_files() -> dict[str, bytes]:
    """The files of the toolkit's viewer.

    It is an extension, so two of ours stand in for VS Code.
    """
    ours = resources.files(__package__)
    files = {name: (ours / name).read_bytes() for name in ("editor.css", "editor.js")}
    try:
        with zipfile.ZipFile(Path(unswbc.__file__).with_name("replay-viewer.vsix")) as extension:
            names = "webview.css", "webview.js"
            return files | {it: extension.read(f"extension/dist/webview/{it}") for it in names}
    except (OSError, KeyError, zipfile.BadZipFile) as error:
        raise BadInput(
            f"The installed toolkit's viewer cannot be read ({error}). "
            "Download the replay, and open it in VS Code after `unswbc vscode`."
        ) from None
