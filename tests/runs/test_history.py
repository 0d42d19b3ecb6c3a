from contextlib import chdir

from gatekeeper.runs import history
from gatekeeper.runs.pinning.inputs import Pins
from gatekeeper.runs.pinning.local import CheckOptions, pin_check
from gatekeeper.store.store import Store


def test_every_run_is_read_once_across_pages(repo, game, tmp_path):
    store = Store.open(tmp_path / "home")
    with chdir(repo.path):
        plan = pin_check(Pins(game, store.blobs), CheckOptions(base="main"))
    started = [history.start(store, plan).id for _ in range(2 * history.PAGE + 1)]
    assert sorted(run.id for run in history.every(store)) == started
