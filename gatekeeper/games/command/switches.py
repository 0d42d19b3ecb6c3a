"""A bot's switches: the values in its `switches.json`, which it need not have."""

import json
from collections.abc import Mapping

from gatekeeper.games.bots import BadBot, Files, Switch, SwitchValue
from gatekeeper.games.switches.catalogue import Catalogue
from gatekeeper.games.switches.in_python import PythonCode
from gatekeeper.games.switches.rewriting import Rewriter

FILE = "switches.json"
IN_SOURCES = Rewriter(lambda files: Catalogue(files, PythonCode(files)))
"""It takes the place of this module's functions where the policy says `switches: source`."""


def read(files: Files) -> dict[str, object]:
    try:
        values = json.loads(files.get(FILE, b"{}"))
    except (ValueError, RecursionError) as error:
        raise BadBot(f"{FILE} is not JSON: {error}") from error
    if not isinstance(values, dict):
        raise BadBot(f'{FILE} must hold names and values, such as {{"AIM": true}}')
    return values


def set_switches(files: Files, values: Mapping[str, SwitchValue]) -> Files:
    text = json.dumps({**read(files), **values}, indent=2)
    return {**files, FILE: f"{text}\n".encode()}


def read_switch(files: Files, name: str) -> SwitchValue:
    if not isinstance(value := read(files).get(name), SwitchValue):
        raise BadBot(f"{FILE} gives no value for {name}; put its present value there")
    return value


def list_switches(files: Files) -> list[Switch]:
    return [
        Switch(name=name, value=value, file=FILE, line=_line_of(name, files[FILE]))
        for name, value in read(files).items()
        if isinstance(value, SwitchValue)
    ]


def _line_of(name: str, text: bytes) -> int:
    start = text.find(json.dumps(name, ensure_ascii=False).encode())
    return text.count(b"\n", 0, max(start, 0)) + 1
