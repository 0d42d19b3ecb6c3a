"""A process's rarely used system calls. The toolkit's own code serves them, on our process."""

import errno
import struct
import zlib
from functools import lru_cache
from pathlib import Path
from typing import Any

from unswbc import sandbox

from gatekeeper.games.play import FaultKind
from gatekeeper.games.unswbc.host.instance import Instance
from gatekeeper.games.unswbc.host.kernel import Mailbox
from gatekeeper.games.unswbc.host.program import Program

# These calls cost a bot next to no points, so only the toolkit's ten-second wall clock ends a loop
# of them. It serves fewer than this many in that time.
CALLS_A_TURN = 1_000_000
_RANDOM_BYTES_A_CALL = 64

# What the toolkit's code raises when a bot's arguments make no sense.
_MISUSE = (sandbox.SandboxError, sandbox.Unsupported, struct.error, LookupError, ValueError)
_FILE_STATUS = struct.Struct("<QQB7xQQ24x")


class Stopped(Exception):
    """The process is over, by the bot's own doing."""

    def __init__(self, kind: FaultKind, detail: str):
        super().__init__(detail)
        self.kind = kind


class SteadySandbox(sandbox.Sandbox):
    """The toolkit's sandbox, showing a bot nothing that differs from one disk to the next."""

    def _filestat(self, path: Path, out: int) -> int:
        try:
            status = (_status if self.writable else _lasting_status)(path, self.root)
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG):
                raise
            return sandbox.ENOENT
        self.wr(out, status)
        return sandbox.OK


def _status(path: Path, root: Path) -> bytes:
    size = path.stat().st_size
    mounted = not path.is_relative_to(root)
    name = str(path).removeprefix(str(sandbox.ROOT_PATH.resolve() if mounted else root))
    # A number's size changes what Python pays to hold it, so keep to the range of common disks.
    inode = 1 << 24 | zlib.crc32(name.encode()) >> 8
    if path.is_dir():
        return _FILE_STATUS.pack(1, inode, sandbox.DIR, 1, 0 if mounted else 4096)
    return _FILE_STATUS.pack(1, inode, sandbox.REGULAR, 1, size)


_lasting_status = lru_cache(maxsize=4096)(_status)


class SystemCalls(SteadySandbox):
    """The toolkit's system calls and the state that they use, without its way of running a bot."""

    mailbox: Mailbox
    memory: Any
    """The Instance, of which the toolkit asks only its size."""
    store: Any = None

    def __init__(self, program: Program):
        self.root = program.root
        self.mounts = [(at.split("/")[1:], host.resolve()) for at, host in program.mounts.items()]
        self.argv = [argument.encode() for argument in program.argv]
        self.environ = [variable.encode() for variable in program.environ]
        self.cwd = program.cwd.encode()
        self.writable = ()
        self.slept_ns = 0
        self.calls_made = 0
        self._fds = {fd: sandbox.Node("/", self.root, sandbox.DIR, preopen="/") for fd in (3, 4)}
        self._impl = self._build_impl()

    def attach(self, instance: Instance, mailbox: Mailbox) -> None:
        self.memory, self._base, self.mailbox = instance, instance.base, mailbox

    def serve(self, module: str, name: str, arguments: tuple[int, ...]) -> int | None:
        call = self._impl.get(f"{module}.{name}")
        if call is None and name in sandbox.DENIED:
            call = _denied
        if call is None:
            raise Stopped("crash", f"called {name}, which the sandbox does not have")
        try:
            self._count(name, arguments)
            answer: int | None = call(*arguments)
        except sandbox.Exit as exited:
            raise Stopped("crash", f"exited with code {exited.code}") from None
        except (*_MISUSE, OSError) as error:
            if isinstance(error, OSError) and error.errno != errno.ENAMETOOLONG:
                raise
            reason = error.strerror if isinstance(error, OSError) else error
            raise Stopped("crash", f"misused {name}: {reason}") from None
        self.mailbox.slept = self.slept_ns
        return answer

    def close(self) -> None:
        """Breaks the cycle through the calls, so that this object is freed at once."""
        self._impl.clear()
        del self.memory

    def _count(self, name: str, arguments: tuple[int, ...]) -> None:
        self.calls_made += 1
        if name == "random_get":
            start, size = arguments
            self.bound(start, size)
            self.calls_made += size // _RANDOM_BYTES_A_CALL
        if self.calls_made > CALLS_A_TURN:
            raise Stopped("timeout", f"ran out of time in system calls, the last being {name}")

    def spent(self) -> int:
        """The points spent so far, as `$spent` in the kernel counts them."""
        left = self.memory.points
        if not self.mailbox.started:
            self.mailbox.started, self.mailbox.origin = True, left
        return int(self.mailbox.origin - left)

    def now(self) -> int:
        return int(self.spent() * self.mailbox.pace + self.slept_ns)

    def charge(self, points: int) -> None:
        self.memory.points = max(0, self.memory.points - points)

    def _lookup(self, fid: int) -> Any:
        return self.memory.function(fid)


def _denied(*_arguments: int) -> int:
    return sandbox.ENOTSUP
