"""A release's own KPIs in its trial, on the stand-in for the contest server."""

from gatekeeper.change.kpis import KPIS_FOLDER, read_kpis
from gatekeeper.change.tree import GitTree, Node
from gatekeeper.games.kpis import KpiRequest
from gatekeeper.releases import release
from tests.releases.standin import Ladder
from tests.releases.team import REPOSITORY, Team, files_of

KPIS = b"""\
from gatekeeper.kpi import kpi

@kpi(better="higher")
def meals(game, team):
    return len(game.meals.where(team=team))

@kpi(better="lower")
def first_meal(game, team):
    return game.meals.where(team=team)[0].round
"""


def test_the_predecessors_games_are_measured_for_a_later_releases_kpis(
    tmp_path, monkeypatch, capsys
):
    with Ladder() as ladder:
        team = Team(tmp_path, monkeypatch, capsys, ladder_repository=REPOSITORY, **ladder.settings)
        store = team.workspace.store
        ladder.submit(team.release(1))
        ladder.battle("W", side="b")
        team.run("trial", "status")

        team.release(2)
        tree = GitTree({f"{KPIS_FOLDER}/a.py": Node(lambda: KPIS)})
        own = read_kpis(tree, team.workspace.game, store.blobs)
        request = KpiRequest(names=("pearls_by_7",), own=own)
        release.update(store, team.history.releases[-1].model_copy(update={"kpis": request}))
        ladder.submit(files_of(2))
        ladder.battle("W", side="a")
        trial = team.json("trial", "status")

    rows = {it["ladder"]["label"]: it["ladder"] for it in trial["kpis"]}
    for name in "meals", "pearls_by_7":
        assert (rows[name]["baseline"], rows[name]["candidate"]) == (0, 1)
    assert "first_meal" not in rows
    assert f"first_meal fails at {KPIS_FOLDER}/a.py:9, in the ladder's game" in trial["notes"][-1]
