"""Proving that the host plays the installed toolkit's games as the toolkit itself does.

`probes` lists the comparisons. Each plays bots from `probing` on the host and on the toolkit's own
runner (`toolkit`). `gatekeeper doctor --prove` and the differential tests run the same list.
"""

from collections.abc import Callable
from pathlib import Path

import unswbc

from gatekeeper.errors import BadInput, MachineFault
from gatekeeper.games.unswbc import versions


def prove(cache: Path, watch: Callable[[int, int], None]) -> str:
    """Runs every probe and accepts the toolkit, or raises BadInput if one does not agree.

    `watch` is called with the number of probes done and their total.
    """
    doing = "loading it"
    try:
        # A new toolkit may lack what the host imports, which is a finding like any other.
        from gatekeeper.games.unswbc.proof.probes import PROBES

        for done, (name, probe) in enumerate(PROBES.items()):
            watch(done, len(PROBES))
            doing = f"the probe '{name}'"
            probe(cache)
    except Exception as error:
        versions.reject(cache)
        named = "" if isinstance(error, MachineFault) else f"{type(error).__name__}: "
        raise BadInput(
            f"unswbc {unswbc.__version__} is not proved, as {doing} failed: "
            f"{named}{str(error).rstrip('.')}. Upgrade Gatekeeper, or {versions.way_back(cache)}."
        ) from error
    versions.accept(cache)
    return f"unswbc {unswbc.__version__} is accepted: all {len(PROBES)} probes agree with it."
