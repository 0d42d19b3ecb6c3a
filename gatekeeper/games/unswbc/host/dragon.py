"""A dragon's turns: where each one ends, and what the engine is told of it."""

from unswbc import turn

from gatekeeper.games.unswbc.host.kernel import INPUT, STDERR
from gatekeeper.games.unswbc.host.process import Process

_STDERR_KEPT = 2000
_END = b"\n" + turn.TERMINATOR + b"\n"


class Dragon:
    def __init__(self, process: Process, init: bytes, team_key: str, unit: int):
        self.process = process
        self._init = init
        self._keys = team_key, str(unit)
        self._newborn = True
        self._stderr = b""

    @property
    def stderr(self) -> str:
        """The end of what the dragon has written to standard error."""
        return self._stderr.decode(errors="replace")

    def take_turn(self, block: bytes) -> bytes:
        """What the dragon writes until ENDTURN, or until it waits for input. Raises Stopped."""
        if self._newborn:
            block = self._start() + block
        process = self.process
        process.begin_turn(turn.payload(block, activate=False))
        output = self._next_output()
        if output is not None and (reply := plain_reply(output)) is not None:
            process.end_turn()
            return reply
        framer = turn.Framer()
        framer.arm()
        while output is not None:
            if framer.feed(output):
                process.end_turn()
                break
            output = self._next_output()
        return bytes(framer.take())

    def _start(self) -> bytes:
        """Runs up to the first read, and returns the text that precedes the first turn's.

        The toolkit starts a process before it knows which dragon will need it. So until then its
        random numbers are the team's, and what it writes is discarded.
        """
        self._newborn = False
        team_key, unit = self._keys
        self.process.seed(team_key, "")
        while self._next_output() is not None:
            pass
        self.process.seed(team_key, unit)
        return self.process.greeting + self._init

    def _next_output(self) -> bytes | None:
        """Its next write to standard output, or None once it waits for input."""
        process = self.process
        while (request := process.run()) == STDERR:
            self._stderr = (self._stderr + process.written())[-_STDERR_KEPT:]
        return None if request == INPUT else process.written()


def plain_reply(output: bytes) -> bytes | None:
    """The reply in a write that holds a whole turn and nothing for the toolkit's Framer to mend."""
    reply, end, _ = output.partition(_END)
    plain = (
        end
        and len(reply) < turn.BUFFER_LIMIT
        and reply.isascii()
        and not reply.startswith(turn.TERMINATOR)
        and b"READY" not in reply
        and b"\r" not in reply
        and b"\0" not in reply
    )
    return reply + b"\n" if plain else None
