"""The engine's replays: decoded, compared and rebuilt."""

from gatekeeper.games.unswbc.replay.bodies import standings
from gatekeeper.games.unswbc.replay.comparison import course, first_difference
from gatekeeper.games.unswbc.replay.complaints import faults
from gatekeeper.games.unswbc.replay.decoding import decode
from gatekeeper.games.unswbc.replay.events import Replay

__all__ = ["Replay", "course", "decode", "faults", "first_difference", "standings"]
