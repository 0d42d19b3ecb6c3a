from contextlib import chdir

import pytest

from gatekeeper.change.options import CheckOptions, pin_check
from tests.hosts import workspace_at


@pytest.fixture
def pin(repo, tmp_path):
    """The plan of `gatekeeper check`."""

    def pin(inside=".", **options):
        with chdir(repo.path / inside):
            return pin_check(workspace_at(tmp_path / "home"), CheckOptions(**options))

    return pin
