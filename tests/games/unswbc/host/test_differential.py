"""The host against the toolkit's own runner, by the probes that `doctor --prove` runs."""

import pytest

from gatekeeper.games.unswbc.proof.probes import PROBES


@pytest.mark.parametrize("name", PROBES)
def test_the_host_agrees_with_the_toolkit(name, cache):
    PROBES[name](cache)
