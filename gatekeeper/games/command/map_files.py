"""Maps as text, whatever their files hold. The play command gets a binary map byte for byte."""

import base64
import re

from gatekeeper.games.maps import GameMap

_BINARY = "A binary map, in base64: "
_NOT_TEXT = re.compile(r"[\x00-\x08\x0e-\x19\udc80-\udcff]")


def read_map(name: str, contents: bytes) -> GameMap:
    """Text loses its BOM and its carriage returns, so that every checkout has the same map."""
    text = contents.decode("utf-8-sig", "surrogateescape")
    if _NOT_TEXT.search(text):
        return GameMap(name=name, text=_BINARY + base64.b64encode(contents).decode())
    return GameMap(name=name, text=text.replace("\r\n", "\n"))


def map_file(text: str) -> bytes:
    binary = text.startswith(_BINARY)
    return base64.b64decode(text.removeprefix(_BINARY)) if binary else text.encode()
