import pytest

from gatekeeper.games.unswbc.host import tiers
from gatekeeper.games.unswbc.host.native import tools
from gatekeeper.games.unswbc.host.process import Tier, is_python


@pytest.fixture(scope="session")
def native(cache):
    if not tools.SUPPORTED:
        pytest.skip("native code needs Linux on x86-64")
    tools.fetch(cache)


@pytest.fixture(params=[Tier.LEAN, Tier.NATIVE], ids=["lean", "native"])
def tier(request, monkeypatch):
    """Every game starts on this tier, and is compared with no other."""
    if request.param is Tier.NATIVE:
        request.getfixturevalue("native")
    monkeypatch.setattr(
        tiers, "_tier", lambda bot, _: Tier.LEAN if is_python(bot) else request.param
    )
    monkeypatch.setattr(tiers, "_is_compared", lambda *_: False)
    return request.param
