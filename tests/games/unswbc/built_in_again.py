"""Built-in KPIs as a team would write them. Between them, they use most of the view."""

import numpy as np

from gatekeeper.kpi import kpi

NAMES = (
    *("units_at_100", "pearls_by_100", "deaths_head_to_head_rate", "first_best_bed"),
    *("spawns_nearer_early", "combat_share"),
)


@kpi(better="higher", until=100)
def my_units_at_100(game, team):
    return sum(dragon.team == team for dragon in game.at(100).dragons)


@kpi(better="higher", until=100)
def my_pearls_by_100(game, team):
    return len(game.meals.where(team=team))


@kpi(better="lower", scale=1000)
def my_deaths_head_to_head_rate(game, team):
    deaths = game.deaths.where(team=team, cause="head_to_head")
    return len(deaths), np.bincount(game.positions.where(team=team).columns["round"]).sum()


@kpi(better="lower", until=200, whole_game=True)
def my_first_best_bed(game, team):
    gaps = sorted(game.map.beds.values())[: max(8, -(-len(game.map.beds) // 20))]
    best = {tile for tile, gap in game.map.beds.items() if gap <= gaps[-1]}
    for state in game.rounds:
        for head in (dragon.head for dragon in state.dragons if dragon.team == team):
            if best & {head, *game.map.neighbours(head).values()}:
                return state.round
    return 200


@kpi(better="higher", until=200)
def my_spawns_nearer_early(game, team):
    graves = {}
    for death in game.deaths:
        for tile in game.body_of(death):
            graves.setdefault(tile, []).append(death.round)
    won = fresh = 0
    for spawn in game.spawns.where(source="bed"):
        if not spawn.round or any(0 < spawn.round - it <= 60 for it in graves.get(spawn.tile, ())):
            continue
        nearest = {"A": 31, "B": 31}
        for it in game.rounds[spawn.round].dragons:
            nearest[it.team] = min(nearest[it.team], game.map.steps(it.head, spawn.tile))
        fresh += 1
        won += nearest.pop(team) < min(nearest.values())
    return won, fresh


@kpi(better="higher", step=0.5)
def my_combat_share(game, team):
    killed = [it for it in game.deaths if it.other >= 0 and game.team_of(it.other) != it.team]
    both = sum(it.length for it in killed)
    return sum(it.length for it in killed if it.team != team) / both if both else 0.5
