"""Runs one of a team's KPIs on one game, as a Python bot is run.

It gets a new process, so it meets no other game and no other KPI. The process has the game's view
and the file with those that it imports. Its clock counts points, and its random numbers are fixed.
"""

import math
import pickle
from contextlib import closing, suppress
from functools import cache as once
from importlib import resources
from pathlib import Path

from pydantic import ValidationError

from gatekeeper.games.bots import BadBot, Diagnostic, Files, pack
from gatekeeper.games.kpis import MISSING, BadKpi, OwnKpi, Reading, Readings
from gatekeeper.games.play import SIDES, Side
from gatekeeper.games.unswbc.host import kernel
from gatekeeper.games.unswbc.host.process import Launcher, Process
from gatekeeper.games.unswbc.host.syscalls import Stopped
from gatekeeper.games.unswbc.kpis.markers import MAX_TERM
from gatekeeper.games.unswbc.maps.walks import Walks
from gatekeeper.games.unswbc.replay import Replay, decode
from gatekeeper.games.unswbc.replay.viewing import UNSEEN, tables
from gatekeeper.values import Value

POINTS = 100_000_000_000
"""The points for one call of a KPI, which last for about 15 million rounds of a small loop."""
MEBIBYTES = 512
_FED_AT_ONCE = 1 << 24
_SOURCES = {
    "main.py": "games/unswbc/own_kpis/guest.py",
    "gatekeeper/kpi.py": "kpi.py",
    "gatekeeper/games/unswbc/view.py": "games/unswbc/view.py",
}


class _Said(Value):
    """A message from the guest. A KPI's code could have written it, so it is validated."""

    address: int = 0
    value: tuple[float, float] | None = None
    places: tuple[tuple[str, int], ...] = ()
    problem: str = ""


def measure(
    contents: bytes, files: Files, kpi: OwnKpi, cut: int | None, cache: Path
) -> dict[Side, Readings]:
    replay = decode(contents, UNSEEN)
    if not replay.settles(kpi.kpi.until):
        return {side: {kpi.name: MISSING} for side in SIDES}
    try:
        launcher = Launcher(pack({**files, **_guest_files()}), cache)
    except BadBot as error:
        whole = Diagnostic(file=kpi.file, line=kpi.line, message=str(error))
        raise BadKpi(kpi.name, next(iter(error.diagnostics), whole)) from None
    pages = (MEBIBYTES << 20) // kernel.PAGE
    with closing(launcher), closing(Process(launcher, pages)) as process:
        guest = _Guest(process, replay, files)
        guest.start(kpi, cut)
        found = {side: guest.read(kpi, side) for side in SIDES}
        # In the other order, so that what one call leaves behind for the next shows too.
        for side in reversed(SIDES):
            if (again := guest.read(kpi, side)) != (earlier := found[side]):
                raise kpi.failure(
                    f"it gives {_shown(earlier)} and then {_shown(again)} for team {side}. A KPI "
                    "must not depend on chance, the clock or its earlier calls"
                )
    return {side: {kpi.name: found[side]} for side in SIDES}


def _shown(reading: Reading) -> str:
    return f"{reading.value!r}" + f" per {reading.per!r}" * (reading.per != 1)


@once
def _guest_files() -> Files:
    package = resources.files("gatekeeper")
    return {name: package.joinpath(source).read_bytes() for name, source in _SOURCES.items()}


class _Guest:
    def __init__(self, process: Process, replay: Replay, files: Files):
        self._process, self._replay, self._files = process, replay, files
        self._walks = Walks(replay.board)
        self._unsent = bytearray(process.greeting)

    def start(self, kpi: OwnKpi, cut: int | None) -> None:
        self._process.seed("", "")
        self._process.allow(POINTS)
        while not (said := self._written()).startswith(b"{"):  # The interpreter says READY.
            pass
        self._interrupted = _Said.model_validate_json(said).address
        packed = {
            name: [(it, c.dtype.str, c.shape, c.tobytes()) for it, c in columns.items()]
            for name, columns in tables(self._replay, kpi.kpi.until, cut).items()
        }
        self._send(pickle.dumps((kpi.file, packed), protocol=4))

    def read(self, kpi: OwnKpi, side: Side) -> Reading:
        self._process.allow(POINTS)
        self._send(pickle.dumps((kpi.name, side), protocol=4))
        try:
            said = self._hear()
        except Stopped as stop:
            limit = f"it is still running after {POINTS:,} points, which is the limit"
            problem = limit if stop.kind == "timeout" else f"it stopped the interpreter: {stop}"
            raise self._failure(kpi, self._whereabouts(), f"{problem}, for team {side}") from None
        if said.problem:
            beyond = f" (the limit is {MEBIBYTES} MiB)" * (said.problem == "MemoryError")
            raise self._failure(kpi, said, f"{said.problem}{beyond}, for team {side}")
        if said.value is None:
            if not kpi.kpi.can_be_missing:
                mend = "Return a number, or declare it with can_be_missing=True"
                raise kpi.failure(f"it returns None for team {side}. {mend}")
            return MISSING
        value, per = said.value
        for number in (it for it in said.value if math.isnan(it) or abs(it) > MAX_TERM):
            raise kpi.failure(f"it returns {number} for team {side}, which cannot be averaged")
        if per < 1 / MAX_TERM and (value or per):
            raise kpi.failure(
                f"it returns {value:g} per {per:g} for team {side}, which is not a rate"
            )
        return Reading(value=kpi.scale * value, per=per)

    def _failure(self, kpi: OwnKpi, said: _Said, problem: str) -> BadKpi:
        """The error, placed at the innermost line of the team's own code."""
        own = [place for place in said.places if place[0] in self._files]
        file, line = own[-1] if own else (kpi.file, kpi.line)
        return BadKpi(kpi.name, Diagnostic(file=file, line=line, message=problem))

    def _whereabouts(self) -> _Said:
        self._process.allow(kernel.START_UP_POINTS)
        self._process.enter_again(self._interrupted)
        with suppress(Stopped):
            return self._hear()
        return _Said()

    def _send(self, data: bytes) -> None:
        self._unsent += len(data).to_bytes(4) + data

    def _hear(self) -> _Said:
        """The guest's next message. A bare number asks for the distances from that cell."""
        while (said := self._written()).isdigit() and len(said) < 9:
            self._send(self._walks.row(int(said) % self._replay.board.grid.tiles))
        with suppress(ValidationError):
            if (found := _Said.model_validate_json(said)).model_fields_set:
                return found
        raise Stopped("crash", "it wrote to standard output, where only `print` is allowed")

    def _written(self) -> bytes:
        process = self._process
        while (request := process.run()) != kernel.STDOUT:
            if request == kernel.INPUT:
                if not self._unsent:
                    raise Stopped("crash", "it waits for input")
                process.feed(bytes(self._unsent[:_FED_AT_ONCE]))
                del self._unsent[:_FED_AT_ONCE]
        return process.written()
