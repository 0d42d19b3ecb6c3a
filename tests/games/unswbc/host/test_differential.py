"""The host against the toolkit's own runner, by the probes that `doctor --prove` runs."""

import pytest

from gatekeeper.games.unswbc.host.process import Tier
from gatekeeper.games.unswbc.proof.probes import PROBES


@pytest.mark.parametrize("name", PROBES)
def test_the_host_agrees_with_the_toolkit(name, cache, tier):
    if tier is Tier.NATIVE and name in ("Python", "C++"):
        pytest.skip("Python has no native code, and this C++ throws in its first turn")
    PROBES[name](cache)
