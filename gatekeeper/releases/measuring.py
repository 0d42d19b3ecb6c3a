"""Measuring the ladder's replays, by jobs as for any other game."""

from collections.abc import Iterator, Mapping
from itertools import islice

from gatekeeper.arena.measuring import measure_replays
from gatekeeper.change.workspace import Workspace
from gatekeeper.errors import BadInput
from gatekeeper.games.kpis import KpiRequest
from gatekeeper.games.protocol import Game
from gatekeeper.jobs.loop import Loop
from gatekeeper.jobs.steps import Steps
from gatekeeper.releases.battles import Battle, LadderGame, battles_of, save_battles
from gatekeeper.releases.trial import History


def measure_ladder(workspace: Workspace, repository: str, most: int | None = None) -> None:
    """Measures the KPIs that up to `most` of the ladder's games lack, the newest first.

    It uses a process of this machine, so that a trial never waits for a fleet. It raises
    MachineFault if that process fails.
    """
    store, game = workspace.store, workspace.game
    if not (wanted := [*islice(_lacking(History.read(store, repository), workspace), most)]):
        return
    with workspace.local_executor(1) as executor:
        found = Loop(executor).run(_measure(game, wanted))
    # Read again, since a poll may have stored more in the meantime.
    touched = (it for it in battles_of(store, repository) if any(g.id in found for g in it.games))
    save_battles(store, repository, [_with(battle, found) for battle in touched])


def _lacking(history: History, workspace: Workspace) -> Iterator[tuple[LadderGame, KpiRequest]]:
    """The games that lack KPIs. All need the standard ones, and a trial's need its check's too."""
    owed = [(history.battles, KpiRequest())]
    for release in (it for it in history.releases if it in (history.releases[-1], history.active)):
        own = history.of(release, history.settled)[: release.rule.battles]
        battles = [*history.predecessor(release)[1], *own]
        # Each of the team's KPIs is a request of its own, so that a failure affects no other.
        owed.append((battles, release.kpis.model_copy(update={"own": ()})))
        owed += [(battles, KpiRequest(own=(it,))) for it in release.kpis.own]
    for battles, request in owed:
        keys = _keys(workspace.game, request).values()
        for played in (it for battle in reversed(battles) for it in battle.games):
            lacks = any(it not in played.kpis and it not in played.unmeasured for it in keys)
            if lacks and played.replay and played.replay in workspace.store.blobs:
                yield played, request


def _keys(game: Game, request: KpiRequest) -> dict[str, str]:
    kpis = [it.kpi for it in request.own] or game.kpis(request).values()
    return {it.name: it.key for it in kpis}


def _measure(
    game: Game, wanted: list[tuple[LadderGame, KpiRequest]]
) -> Steps[dict[int | None, LadderGame]]:
    found: dict[int | None, LadderGame] = {}
    for played, request in wanted:
        assert played.replay and played.side
        replays = [(f"the ladder's game {played.id}", played.replay)]
        [readings] = yield from measure_replays(game, replays, request, "ladder")
        so_far = found.get(played.id, played)
        kpis, unmeasured = dict(so_far.kpis), dict(so_far.unmeasured)
        for name, key in _keys(game, request).items():
            if isinstance(readings, BadInput):
                unmeasured[key] = str(readings)
            else:
                kpis[key] = readings[played.side][name].value, readings[played.side][name].per
        found[played.id] = so_far.model_copy(update={"kpis": kpis, "unmeasured": unmeasured})
    return found


def _with(battle: Battle, found: Mapping[int | None, LadderGame]) -> Battle:
    return battle.model_copy(update={"games": tuple(found.get(it.id, it) for it in battle.games)})
