import pytest
from hypothesis import settings

from gatekeeper.store.store import Store
from tests.repositories import Gatekeeper, Repo, fix_seeds

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _fixed_seeds():
    """For the stores of this process. `Gatekeeper` does the same for those of its commands."""
    stored = Store.secret

    def secret(store, name):
        fix_seeds(store)
        return stored(store, name)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Store, "secret", secret)
        yield


@pytest.fixture(scope="session")
def cache():
    """The user's own cache of compiled modules: the compiler takes long to prepare."""
    from gatekeeper.settings import Settings

    return Settings().cache


@pytest.fixture(scope="session")
def game(cache):
    from gatekeeper.games.registry import load_game

    return load_game(cache)


@pytest.fixture(scope="module")
def gatekeeper(tmp_path_factory):
    """One home for a file's tests, so that they share builds and games."""
    return Gatekeeper(tmp_path_factory.mktemp("home"))


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "repo")
