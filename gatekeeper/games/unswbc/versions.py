"""The names under which builds and games are cached, and the toolkits that may use them.

A toolkit is known by the digest of its files, never by its version: most releases change only maps,
and one patch release changed the rules.
"""

import re
from pathlib import Path

import unswbc

from gatekeeper import disk
from gatekeeper.errors import BadInput
from gatekeeper.games.unswbc import fingerprint

FIRST_TOOLCHAIN = "unswbc-1.2.9"
"""The name that stored jobs have for the files of unswbc 1.2.3 to 1.2.11."""

# Add a digest only once the differential tests in tests/games/unswbc/host pass on it.
_PROVED = {"c5dae56fb5480d3c46d45be7636a07f26e28ab53bacf0e1194fc9d02e796de21": FIRST_TOOLCHAIN}
_NEWEST_PROVED = "1.2.11"

# Raise this whenever a change to the host could change a game's record.
_HOST = 3


def toolchain(cache: Path) -> str:
    """A name that toolkits share if they build the same files into the same artifact."""
    found = fingerprint.installed(cache)
    return _PROVED.get(found, f"unswbc-{found[:16]}")


def rules(cache: Path) -> str:
    """A name that toolkits and hosts share if they play the same setup into the same record."""
    return f"{toolchain(cache)}/host-{_HOST}"


def require_proved(cache: Path) -> None:
    found = fingerprint.installed(cache)
    if found not in _PROVED and not _proof(cache).exists():
        raise BadInput(
            f"unswbc {unswbc.__version__} is installed, and Gatekeeper's games are not yet proved "
            f"equal to those of its files (digest {found[:16]}). Run `gatekeeper doctor --prove` "
            f"to test them here, or {way_back(cache)}."
        )


def accept(cache: Path) -> None:
    """Records that the probes agree. That holds for these files and this host only."""
    _proof(cache).parent.mkdir(parents=True, exist_ok=True)
    disk.write(_proof(cache), unswbc.__version__.encode())


def reject(cache: Path) -> None:
    _proof(cache).unlink(missing_ok=True)


def way_back(cache: Path) -> str:
    proved_here = (it.read_text() for it in _proof(cache).parent.glob(f"*.host-{_HOST}"))
    good = max([_NEWEST_PROVED, *proved_here], key=lambda it: [*map(int, re.findall(r"\d+", it))])
    # Where the files of that very version were altered, pip would find nothing to do.
    again = " --force-reinstall --no-deps" if good == unswbc.__version__ else ""
    return f"go back to the last good version with `pip install unswbc=={good}{again}`"


def _proof(cache: Path) -> Path:
    return cache / "toolkits" / f"{fingerprint.installed(cache)}.host-{_HOST}"
