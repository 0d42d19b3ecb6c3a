"""The program that calls a team's KPIs inside WebAssembly. `confined.py` is its other half.

It reads pickles from standard input, and writes a line of JSON for each thing that it has to say.
"""

import builtins
import importlib.util
import io
import json
import numbers
import os
import pickle
import sys
from collections.abc import Iterable
from types import FrameType, ModuleType
from typing import Any

import numpy as np

from gatekeeper.games.unswbc.view import Game

MAX_TEXT = 500

_input = open(0, "rb", closefd=False)  # noqa: SIM115


class _Discarded(io.TextIOBase):
    def write(self, text: str) -> int:
        return len(text)


def receive() -> Any:
    return pickle.loads(_input.read(int.from_bytes(_input.read(4))))


def say(**what: object) -> None:
    os.write(1, json.dumps(what).encode())


def distances(cell: int) -> bytes:
    os.write(1, b"%d" % cell)
    return _input.read(int.from_bytes(_input.read(4)))


def say_where(frames: Iterable[tuple[FrameType, int]], problem: str = "") -> None:
    """The frames are given outermost first."""
    places = [(frame.f_code.co_filename, line or 0) for frame, line in frames]
    say(places=places[-100:], problem=problem[:MAX_TEXT].encode(errors="replace").decode())


def interrupted() -> None:
    """The host calls this after a trap, which leaves the frames where they were."""
    frame: FrameType | None = sys._getframe()
    frames = []
    # Below `main` lie the dead frames of the process that made the interpreter's image.
    while frame and frame.f_code is not main.__code__:
        frames.append((frame, frame.f_lineno))
        frame = frame.f_back
    say_where(frames[::-1])


def as_numbers(value: object) -> list[float] | None:
    parts: Any = value if isinstance(value, tuple) and len(value) == 2 else (value, 1)
    if value is None or all(isinstance(it, numbers.Real | np.bool_) for it in parts):
        return None if value is None else [float(it) for it in parts]
    raise TypeError(f"it returns {value!r:.60}, which is not a number or a pair (count, per)")


def imported(file: str) -> ModuleType:
    spec = importlib.util.spec_from_file_location("own_kpis", f"/bot/{file}c")
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    sys.path.append(f"/bot/{os.path.dirname(file)}")  # noqa: PTH120 (pathlib is slow to import)
    spec.loader.exec_module(module)
    return module


def main() -> None:
    sys.stdout = sys.stderr = _Discarded()
    sys.stdin = io.StringIO()
    del builtins.input
    say(address=id(interrupted))
    file, packed = receive()
    tables = {
        name: {it: np.frombuffer(data, kind).reshape(shape) for it, kind, shape, data in columns}
        for name, columns in packed.items()
    }
    game, module = Game(tables, distances), None
    while True:
        name, team = receive()
        try:
            module = module or imported(file)
            say(value=as_numbers(getattr(module, name)(game, team)))
        except BaseException as error:
            import traceback

            problem = f"{type(error).__name__}: {error}".removesuffix(": ")
            say_where(traceback.walk_tb(error.__traceback__), problem)


if __name__ == "__main__":
    main()
