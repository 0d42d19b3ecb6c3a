"""The KPIs worked out the slow, plain way: event by event, with a search for each round.

It shares only the schema with the code that it checks.
"""

import math
from collections import Counter, deque

from tests.games.unswbc.scripted import as_dict

WAYS = {"north": (0, -1), "east": (1, 0), "south": (0, 1), "west": (-1, 0)}
CAUSES = {
    "hitWall": "hit_wall",
    "hitSelf": "hit_self",
    "hitOtherBody": "hit_other_body",
    "headToHead": "head_to_head",
    "noValidAction": "no_valid_action",
}


class Terrain:
    def __init__(self, text):
        self.gaps, self.edges, self.dragons = {}, {}, []
        for directive, *words in map(str.split, text.splitlines()):
            if directive == "MAP":
                self.width, self.height = map(int, words)
            elif directive == "TILE" and int(words[3]):
                x, y, least, most = map(int, words)
                self.gaps[x, y] = (least + most) / 2
            elif directive == "EDGE" and int(words[1]):
                row, x = divmod(int(words[0]), self.width + 1)
                self.edges[x, row // 2, row % 2] = int(words[2]) if words[1] == "2" else "kelp"
            elif directive == "DRAGON":
                team, _, *cells = map(int, words)
                self.dragons.append((team, list(zip(cells[::2], cells[1::2], strict=True))))
        tiles = [(x, y) for x in range(self.width) for y in range(self.height)]
        self.around = {t: [to for way in WAYS if (to := self.step(t, way))] for t in tiles}

    def step(self, tile, way):
        (x, y), (dx, dy) = tile, WAYS[way]
        edge = (x + max(dx, 0)) % self.width, (y + max(dy, 0)) % self.height, abs(dx)
        if (portal := self.edges.get(edge)) == "kelp":
            return None
        if portal is not None:
            edge = next(far for far, n in self.edges.items() if n == portal and far != edge)
        return (edge[0] + min(dx, 0)) % self.width, (edge[1] + min(dy, 0)) % self.height

    def distances(self, sources):
        found, queue = dict.fromkeys(sources, 0), deque(sources)
        while queue and found[queue[0]] < 30:
            tile = queue.popleft()
            for to in self.around[tile]:
                if to not in found:
                    found[to] = found[tile] + 1
                    queue.append(to)
        return found


def _tile(point):
    return point["x"], point["y"]


class Walk:
    def __init__(self, contents):
        replay = as_dict(contents)
        self.terrain = Terrain(replay["map"])
        self.team = [team for team, _ in self.terrain.dragons]
        self.body = {n: list(body) for n, (_, body) in enumerate(self.terrain.dragons)}
        self.round, self.actor = -1, None
        self.starts, self.spawns, self.graves = [], [], {}
        self.counts = Counter(), Counter()
        self.eaten = [], []
        self.visited = [set(self.heads(team)) for team in (0, 1)]
        for event in replay["events"]:
            ((kind, fields),) = event.items()
            getattr(self, f"on_{kind.lower()}", lambda _: None)(fields)
        self.starts.append(self.snapshot())

    def heads(self, team):
        return [body[0] for n, body in self.body.items() if self.team[n] == team]

    def snapshot(self):
        return [
            {n: (body[0], len(body)) for n, body in self.body.items() if self.team[n] == team}
            for team in (0, 1)
        ]

    def owner(self, tile):
        return next((n for n, body in self.body.items() if tile in body), None)

    def on_roundstart(self, event):
        self.round, self.actor, self.reach = event["round"], None, None
        self.starts.append(self.snapshot())

    def on_turnstart(self, event):
        self.actor, self.rammed = event["id"], None
        if self.actor < 2:
            around = self.terrain.around[self.body[self.actor][0]]
            free = sum(self.owner(tile) is None for tile in around)
            self.counts[self.team[self.actor]].update(queen=1, boxed=free < 1, cramped=free < 2)

    def on_tilechange(self, event):
        tile = _tile(event["tile"])
        if not event["hasPearl"]:
            self.eaten[self.team[self.actor]].append(self.round)
        elif self.round > 0 and self.round - self.graves.get(tile, -99) > 60:
            self.reach = self.reach or [self.terrain.distances(self.heads(t)) for t in (0, 1)]
            self.spawns.append((self.round, [steps.get(tile, math.inf) for steps in self.reach]))

    def on_dragonaction(self, event):
        self.path = list(event["action"].get("move", []))

    def on_dragonupdate(self, event):
        if self.round >= 0:
            body, head = self.body[event["id"]], _tile(event["head"])
            assert self.terrain.step(body[0], self.path.pop(0)) == head
            body.insert(0, head)
            while body[-1] != _tile(event["tail"]):
                body.pop()
            self.visited[self.team[event["id"]]].add(head)

    def on_dragonsplit(self, event):
        self.team.append(self.team[event["parentId"]])
        self.body[event["parentId"]] = list(map(_tile, event["parentBody"]))
        self.body[event["childId"]] = list(map(_tile, event["childBody"]))
        self.visited[self.team[-1]].add(self.body[event["childId"]][0])

    def on_dragondeath(self, event):
        dead, cause = event["id"], CAUSES[event["reason"]]
        killer = dead
        if cause == "hit_other_body":
            killer = self.owner(self.terrain.step(self.body[dead][0], self.path[0]))
        elif cause == "head_to_head":
            killer, self.rammed = (self.rammed if dead == self.actor else self.actor), dead
        body = self.body.pop(dead)
        self.graves |= dict.fromkeys(body, self.round)
        self.counts[self.team[dead]].update(
            {cause: 1, "queen_early": dead < 2 and self.round < 100}
        )
        if self.team[killer] != self.team[dead]:
            self.counts[self.team[killer]]["destroyed"] += len(body)

    def lengths(self, team, round_):
        return [length for _, length in self.starts[min(round_, self.round + 1)][team].values()]

    def first_beside(self, team, beds):
        for round_, start in enumerate(self.starts[:-1][:200]):
            for head, _ in start[team].values():
                if beds & {head, *self.terrain.around[head]}:
                    return round_
        return 200

    def totals(self, team):
        played = range(self.round + 1)
        return {
            "length": sum(sum(self.lengths(team, round_)) for round_ in played),
            "pearl": len(self.eaten[team]),
            "exploration": len(self.visited[team]),
            "survival": sum(len(self.lengths(team, round_)) for round_ in played),
            "combat": self.counts[team]["destroyed"],
        }

    def economy(self, team):
        gaps, eaten = self.terrain.gaps, self.eaten[team]
        fast = {tile for tile, gap in gaps.items() if gap <= 20}
        cut = max(sorted(gaps.values())[: max(8, math.ceil(len(gaps) / 20))])
        opening = range(12, min(60, self.round + 1))
        early, late = (
            [far[team] < far[1 - team] for round_, far in self.spawns if (round_ >= 200) == later]
            for later in (False, True)
        )
        units = {n: [len(self.lengths(t, n)) for t in (team, 1 - team)] for n in (50, 100)}
        return {
            **{f"units_at_{n}": ours for n, (ours, _) in units.items()},
            **{f"unit_lead_at_{n}": ours - theirs for n, (ours, theirs) in units.items()},
            "pearls_by_100": sum(round_ < 100 for round_ in eaten),
            "pearls_per_100_turns": _ratio(
                100 * sum(round_ in opening for round_ in eaten),
                sum(len(self.lengths(team, round_)) for round_ in opening),
            ),
            "first_fast_bed": self.first_beside(team, fast) if fast else None,
            "first_best_bed": self.first_beside(team, {t for t in gaps if gaps[t] <= cut}),
            "spawns_nearer_early": _ratio(sum(early), len(early)),
            "spawns_nearer_late": _ratio(sum(late), len(late)),
        }

    def kpis(self, team):
        counts, ours, theirs = self.counts[team], self.totals(team), self.totals(1 - team)
        queen = sum(length for n, (_, length) in self.starts[-1][team].items() if n < 2)
        causes = CAUSES.values()
        return {
            **self.economy(team),
            **{f"deaths_{cause}": counts[cause] for cause in causes},
            **{f"deaths_{c}_rate": 1000 * counts[c] / ours["survival"] for c in causes},
            **{f"{n}_share": _ratio(ours[n], ours[n] + theirs[n], 0.5) for n in ours},
            "queen_alive": int(queen > 0),
            "queen_deaths_before_100": int(counts["queen_early"]),
            "queen_turns_no_exit": int(counts["boxed"]),
            "queen_cramped_rate": _ratio(100 * counts["cramped"], counts["queen"]),
            "queen_length": queen,
            "longest_dragon": max(self.lengths(team, 500), default=0),
        }


def _ratio(value, per, otherwise=None):
    return value / per if per else otherwise
