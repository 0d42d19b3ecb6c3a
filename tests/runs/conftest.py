from contextlib import chdir

import pytest

from gatekeeper.change.inputs import Pins
from gatekeeper.change.local import CheckOptions, pin_check
from gatekeeper.store.blobs import Blobs


@pytest.fixture
def pin(repo, game, tmp_path):
    """The plan of `gatekeeper check`."""

    def pin(inside=".", **options):
        with chdir(repo.path / inside):
            return pin_check(Pins(game, Blobs(tmp_path / "blobs")), CheckOptions(**options))

    return pin
