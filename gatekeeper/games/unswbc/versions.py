"""The names under which builds and games are cached, and the toolkits that may use them."""

import unswbc

from gatekeeper.errors import BadInput

# Each proved version, with the first one that has the same engine, sandbox and compiler.
# Add a version only once the differential tests in tests/games/unswbc/host pass on it.
_SAME_AS = {"1.2.9": "1.2.9", "1.2.10": "1.2.9", "1.2.11": "1.2.9"}

# Raise this whenever a change to the host could change a game's record.
_HOST = 3


def toolchain() -> str:
    """Equal for toolkits that build the same files into the same artifact."""
    installed = unswbc.__version__
    if installed not in _SAME_AS:
        *older, newest = _SAME_AS
        raise BadInput(
            f"unswbc {installed} is installed, but Gatekeeper's games are only proved equal to "
            f"those of unswbc {', '.join(older)} and {newest}. "
            f"Run `pip install unswbc=={newest}`, or upgrade Gatekeeper."
        )
    return f"unswbc-{_SAME_AS[installed]}"


def rules() -> str:
    """Equal for toolkits and hosts that play the same setup into the same record."""
    return f"{toolchain()}/host-{_HOST}"
