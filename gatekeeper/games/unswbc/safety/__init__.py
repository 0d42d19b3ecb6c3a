"""The game's scenarios, and what its replays and sources show, for the safety gates."""

from pathlib import Path

from gatekeeper.games.safety import Scenario, StartUp
from gatekeeper.games.unswbc.replay.complaints import ILLEGAL_SPLIT
from gatekeeper.games.unswbc.safety import findings, knowledge, staging


class BattlecodeSafety:
    version = findings.VERSION
    scenarios: tuple[Scenario, ...] = staging.SCENARIOS
    self_test = staging.SELF_TEST
    fallback = staging.FALLBACK
    excusable = ILLEGAL_SPLIT
    blind_spots = knowledge.BLIND_SPOTS

    maps = staticmethod(staging.maps)
    bots = staticmethod(staging.bots)
    examine = staticmethod(findings.examine)
    map_knowledge = staticmethod(knowledge.scan)

    def __init__(self, cache: Path):
        self._cache = cache

    def start_up(self, artifact: bytes) -> StartUp:
        from gatekeeper.games.unswbc import host

        return host.start_up(artifact, self._cache)
