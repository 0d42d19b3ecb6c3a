"""Running a C or C++ bot as this machine's own code.

`compiling` takes the lean module and the kernel through wasm2c and clang, which `tools` fetches.
`glue.c` links them, and gives each dragon a memory and a stack. `library` runs the result.
"""

from pathlib import Path
from typing import Literal

from gatekeeper.games.unswbc.host.native import tools
from gatekeeper.games.unswbc.host.native.compiling import Compiled, disagreements
from gatekeeper.games.unswbc.host.native.library import Library
from gatekeeper.wording import counted

__all__ = ["Compiled", "Library", "state", "tools"]


def state(cache: Path) -> tuple[Literal["ok", "problem", "unused"], str]:
    if not tools.SUPPORTED:
        return "unused", "Native code needs Linux on x86-64, so bots run in wasmtime."
    if not tools.present(cache):
        how = "`gatekeeper fetch-native` has downloaded 200 MB of tools"
        return "unused", f"It is off. Heavy C and C++ bots play faster once {how}."
    if bots := disagreements(cache):
        found = f"The native code of {counted(bots, 'bot')} played another game than wasmtime"
        mended = "A check that is repeated plays its earlier games again. Please report this"
        return "problem", f"{found}, and is no longer used. {mended}."
    return "ok", "It is on. A heavy C or C++ bot is compiled after its first few games."
