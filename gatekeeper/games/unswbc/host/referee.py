"""The toolkit's engine, compiled once and called without its Python wrapper's overhead."""

import ctypes
import struct
from collections.abc import Callable
from contextlib import closing
from functools import cache as once
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from unswbc import engine, metering
from wasmtime import Module, Store, WasiConfig

from gatekeeper.errors import MachineFault
from gatekeeper.games.play import Setup, Side
from gatekeeper.games.unswbc import versions
from gatekeeper.games.unswbc.host import binary, modules
from gatekeeper.games.unswbc.host.wasmtime_api import Linker, view
from gatekeeper.games.unswbc.replay.events import MAX_ROUNDS
from gatekeeper.values import digest

MAX_REPLAY_BYTES = 128 << 20

# As `unswbc run --sandbox` has it: everything that bots print, within the judge's limits.
_DEBUG = engine.DEBUG_ALL | engine.DEBUG_LIMITS
_RESULT = struct.Struct("<ii40x")
_LAST_ROUND = "last_round"
_WINNERS: tuple[Side | None, ...] = (None, "A", "B")
# Room to build the largest replay, and little enough for every pointer to be a positive i32.
_ENGINE_BYTES = 1536 << 20


class Players(Protocol):
    def spawn(self, unit: int, init: bytes) -> None: ...

    def reply(self, unit: int, block: bytes) -> bytes: ...

    def bury(self, unit: int) -> None: ...


class Outcome(NamedTuple):
    replay: bytes
    winner: Side | None
    rounds: int


def referee(setup: Setup, players: Players, cache: Path) -> Outcome:
    runtime = modules.engine(False)
    with closing(Linker(runtime)) as linker, closing(Store(runtime)) as store:
        return _Engine(linker, store, players, cache).run(setup)


@once
def _module(cache: Path) -> Module:
    key = digest(versions.rules(cache), _LAST_ROUND)
    return modules.compiled(key, lambda: _stoppable(engine.WASM_PATH.read_bytes()), cache)


def _stoppable(wasm: bytes) -> bytes:
    """The engine with its last round in a global, so that a game can be given fewer rounds."""
    parts = binary.sections(wasm)
    index, _ = metering.uleb(parts[binary.GLOBALS], 0)
    limit = b"\x41" + metering.put_sleb(MAX_ROUNDS - 1)
    parts[binary.GLOBALS] = binary.extended(parts[binary.GLOBALS], b"\x7f\x01%b\x0b" % limit)
    export = binary.export(_LAST_ROUND.encode(), binary.GLOBAL, index)
    parts[binary.EXPORTS] = binary.extended(parts[binary.EXPORTS], export)
    # `round < limit`. The index is padded to the limit's length, so that no function grows.
    parts[binary.CODE] = parts[binary.CODE].replace(
        limit + b"\x48", b"\x23%c\0\x48" % (index | 0x80)
    )
    return binary.module(parts)


class _Engine:
    def __init__(self, linker: Linker, store: Store, players: Players, cache: Path):
        self._store, self._players = store, players
        self._heard = 0
        callbacks: dict[str, tuple[Callable[..., int | None], int, int]] = {
            "bot_spawn": (self._spawn, 3, 0),
            "bot_reply": (self._reply, 5, 1),
            "log": (lambda unit, _round, _reason: players.bury(unit), 3, 0),
        }
        for name, (function, params, results) in callbacks.items():
            linker.define_raw("unswbc", name, (["i32"] * params, ["i32"] * results), function)
        linker.define_wasi()
        store.set_wasi(WasiConfig())
        store.set_limits(memory_size=_ENGINE_BYTES)
        instance = linker.instantiate(store, _module(cache))
        self._exports: Any = instance.exports(store)
        # The runtime reserves the whole address space, so the memory grows without moving.
        memory: Any = self._exports["memory"]
        self._memory = view(ctypes.addressof(memory.data_ptr(store).contents), _ENGINE_BYTES)
        self._call("_initialize")

    def run(self, setup: Setup) -> Outcome:
        if setup.until:
            self._exports[_LAST_ROUND].set_value(self._store, setup.until - 1)
        board, (result, _) = self._put(setup.map_text.encode()), self._put(bytes(_RESULT.size))
        if self._call("ubc_run", *board, _DEBUG, ctypes.c_int64(setup.seed).value, result):
            raise self._failure()
        last_round, winner = _RESULT.unpack_from(self._memory, result)
        first, second = (self._put(label.encode()) for label in setup.labels)
        size = self._call("ubc_replay", *first, *second)
        if size < 0:
            raise self._failure()
        _check_size(size)
        replay = self._get(self._call("ubc_replay_ptr"), size)
        return Outcome(replay, _WINNERS[winner], last_round + 1)

    def _spawn(self, unit: int, start: int, size: int) -> None:
        self._players.spawn(unit, self._get(start, size))

    def _reply(self, unit: int, start: int, size: int, out: int, room: int) -> int:
        reply = self._players.reply(unit, self._get(start, size))
        length = len(reply)
        self._heard += length
        _check_size(self._heard)
        # A reply is at most 10 KiB, tripled if none of it is UTF-8, and the engine leaves 64 KiB.
        self._memory[out : out + min(length, room)] = reply
        return length

    def _call(self, name: str, *arguments: int) -> Any:
        return self._exports[name](self._store, *arguments)

    def _get(self, start: int, size: int) -> bytes:
        return self._memory[start : start + size].tobytes()

    def _put(self, contents: bytes) -> tuple[int, int]:
        start = self._call("ubc_alloc", len(contents))
        self._memory[start : start + len(contents)] = contents
        return start, len(contents)

    def _failure(self) -> MachineFault:
        said = engine.EngineModule._read_error(self._store, self._exports, self._exports["memory"])
        return MachineFault(f"The engine could not play the game: {said}")


def _check_size(size: int) -> None:
    if size > MAX_REPLAY_BYTES:
        raise MachineFault(
            f"The game's replay would be larger than {MAX_REPLAY_BYTES >> 20} MiB. "
            "Make the bots log and draw less."
        )
