"""The worst first turn that a dragon can have: its start-up, and a full inbox on top."""

import random
import re

from gatekeeper.games.play import Side
from gatekeeper.games.unswbc.host.referee import Players

FULL_INBOX = 512
"""A full inbox holds four rays from each of 128 dragons."""

_COUNT = re.compile(rb"\nNUM_MSGS (\d+)\n")
_SENT = re.compile(rb"^SONAR (?:[NESW] )?(\d{1,20})$", re.MULTILINE)


class FullInboxes:
    """Fills each newborn's inbox on its way from the engine, so the bot itself is unchanged."""

    def __init__(self, players: Players, side: Side, seed: int):
        self._players = players
        self._team = f"\nTEAM {side}\n".encode()
        self._random = random.Random(seed)
        self._ours: set[int] = set()
        self._newborn: set[int] = set()
        self._sent: list[int] = []

    def spawn(self, unit: int, init: bytes) -> None:
        if self._team in init:
            self._ours.add(unit)
            self._newborn.add(unit)
        self._players.spawn(unit, init)

    def reply(self, unit: int, block: bytes) -> bytes:
        if unit in self._newborn:
            self._newborn.remove(unit)
            block = self._filled(block)
        reply = self._players.reply(unit, block)
        if unit in self._ours:
            self._sent += map(int, _SENT.findall(reply))
        return reply

    def bury(self, unit: int) -> None:
        self._players.bury(unit)

    def _filled(self, block: bytes) -> bytes:
        """Fills a turn's inbox.

        Every other value is the team's own, since a bot may discard noise.
        """
        count = _COUNT.search(block)
        assert count, "every turn has an inbox"
        # Only a dragon on protocol 3, which is told its echoes, can hear more than 32 bits.
        bits = 64 if b"\nECHOES " in block else 32
        sent = [value for value in self._sent[-FULL_INBOX:] if not value >> bits]
        values = [
            sent[place // 2 % len(sent)] if sent and place % 2 else self._random.getrandbits(bits)
            for place in range(int(count[1]), FULL_INBOX)
        ]
        inbox = b"\nNUM_MSGS %d\n" % (int(count[1]) + len(values))
        inbox += b"".join(b"%d\n" % value for value in values)
        return block[: count.start()] + inbox + block[count.end() :]
