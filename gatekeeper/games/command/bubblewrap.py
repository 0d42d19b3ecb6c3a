"""What bubblewrap is told: which files a command sees, and which system calls it is refused."""

import errno
import platform
import struct
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path

FOLDER = "/job"
"""A command's own folder, as the command sees it."""
WRITABLE = FOLDER, "/tmp", "/dev/shm"

_SYSTEM = "usr", "bin", "sbin", "lib", "lib32", "lib64"
# The rest of /etc stays out of sight, because operators keep secrets there.
_PUBLIC_SETTINGS = (
    *("alternatives", "fonts", "group", "hosts", "ld.so.*", "localtime", "nsswitch.conf"),
    *("os-release", "passwd", "ssl/certs", "ssl/openssl.cnf"),
    *("java", "java-*", "mono", "perl", "php", "python3*", "R"),
)
_ISOLATION = (
    *("--unshare-all", "--unshare-user", "--hostname", "localhost", "--cap-drop", "ALL"),
    # In a user namespace of its own, a command could mount memory that no limit counts.
    "--disable-userns",
    # The kernel ends every process in the namespace when the first one ends.
    *("--as-pid-1", "--die-with-parent", "--new-session"),
)

_PROCESSORS = "x86_64", "aarch64"
_ARCHITECTURES = 0xC000003E, 0xC00000B7
_SOCKET = 41, 198
_REFUSED_CALLS = {
    # These would let a game alter the engine that plays the next one.
    "ptrace": (101, 117),
    "process_vm_writev": (311, 271),
    "pidfd_getfd": (438, 438),
    # These hold data that outlives a game, or that no limit counts.
    "shmget": (29, 194),
    "semget": (64, 190),
    "msgget": (68, 186),
    "mq_open": (240, 180),
    "memfd_create": (319, 279),
    "memfd_secret": (447, 447),
    # These reach the user's keyring.
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    # This does other calls' work without passing the filter.
    "io_uring_setup": (425, 425),
}
_AF_VSOCK = 40
"""Such a socket reaches a virtual machine's host from any network namespace."""
_FIRST_X32_CALL = 0x40000000


def options(
    readable: Sequence[Path], hidden: Sequence[Path], fixed: Mapping[str, Path], size: int
) -> list[str]:
    """`fixed` is shown read-only in the command's folder. Each writable folder holds `size`."""
    settings = chain.from_iterable(map(Path("/etc").glob, _PUBLIC_SETTINGS))
    system = [path for path in (*map(Path("/").joinpath, _SYSTEM), *settings) if path.exists()]
    words = [*_ISOLATION, "--proc", "/proc", "--dev", "/dev"]
    for folder in WRITABLE:
        words += ["--size", str(size), "--tmpfs", folder]
    words += _view([*system, *readable], hidden)
    for name, source in fixed.items():
        words += ["--ro-bind", str(source), f"{FOLDER}/{name}"]
    for folder in "/proc", "/dev", "/":
        words += ["--remount-ro", folder]
    return [*words, "--chdir", FOLDER]


def _view(readable: Sequence[Path], hidden: Sequence[Path]) -> list[str]:
    """Outer paths are mounted first, so the nearest listed path decides whether a file is seen."""
    wanted = {path: True for named in readable for path in (named, named.resolve())}
    wanted |= {path: False for path in hidden if path.exists()}
    words: list[str] = []
    last: list[str] = []
    for path in sorted(wanted):
        in_view = next((wanted[outer] for outer in path.parents if outer in wanted), False)
        if wanted[path] == in_view:
            continue
        if wanted[path] and path != path.resolve():
            words += ["--symlink", str(path.resolve()), str(path)]
        elif wanted[path]:
            words += ["--ro-bind", str(path), str(path)]
        elif path.is_dir():
            words += ["--tmpfs", str(path)]
            last += ["--remount-ro", str(path)]
        else:
            words += ["--ro-bind", "/dev/null", str(path)]
    return words + last


def call_filter() -> bytes:
    """A program for seccomp(2). A refused call looks like one that the kernel does not have."""
    if platform.machine() not in _PROCESSORS:
        raise OSError(f"commands are confined only on {' and '.join(_PROCESSORS)} processors")
    column = _PROCESSORS.index(platform.machine())
    load, if_equal, if_at_least, answer = 0x20, 0x15, 0x35, 0x06
    call, architecture, first_argument = 0, 4, 16
    allow, refuse = (answer, 0, 0, 0x7FFF0000), (answer, 0, 0, 0x00050000 | errno.ENOSYS)
    # A test is followed by how many steps to skip if it holds, and how many if it does not.
    steps = [(load, 0, 0, architecture), (if_equal, 1, 0, _ARCHITECTURES[column]), refuse]
    steps += [(load, 0, 0, call), (if_at_least, 0, 1, _FIRST_X32_CALL), refuse]
    for numbers in _REFUSED_CALLS.values():
        steps += [(if_equal, 0, 1, numbers[column]), refuse]
    steps += [(if_equal, 1, 0, _SOCKET[column]), allow]
    steps += [(load, 0, 0, first_argument), (if_equal, 0, 1, _AF_VSOCK), refuse, allow]
    return b"".join(struct.pack("HBBI", *step) for step in steps)
