import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def cache():
    """The user's own cache of compiled modules: the compiler takes long to prepare."""
    from gatekeeper.settings import Settings

    return Settings().cache


@pytest.fixture(scope="session")
def game(cache):
    from gatekeeper.games.installed import load_game

    return load_game(cache)
