"""What the UNSW Battlecode server expects of a client, and what its replays name."""

import unswbc

from gatekeeper.games.bots import Files
from gatekeeper.games.play import SIDES, Side
from gatekeeper.games.unswbc.manifest import read_manifest
from gatekeeper.games.unswbc.replay import container
from gatekeeper.games.unswbc.replay.columns import Structs


class BattlecodeContest:
    user_agent = f"unswbc/{unswbc.__version__} (gatekeeper)"

    def language(self, files: Files) -> str:
        return read_manifest(files).language

    def labels(self, replay: bytes) -> dict[Side, str]:
        root = Structs.root("Replay", container.unpack(replay))
        return {side: root.texts(f"bot{side}")[0] for side in SIDES}
