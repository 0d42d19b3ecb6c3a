"""Made-up histories of builds with known strengths, for driving the real searches."""

import random
from dataclasses import dataclass, field, replace
from types import SimpleNamespace

from gatekeeper.arena.pinned import Bot
from gatekeeper.games.jobs import Built
from gatekeeper.games.kpis import Reading
from gatekeeper.games.play import SIDES
from gatekeeper.jobs.loop import drive
from gatekeeper.stats.elo import expected_score
from gatekeeper.studies import bisection, progress
from gatekeeper.studies.comparison import against
from gatekeeper.studies.ranges import DistinctBuild
from gatekeeper.values import digest
from tests.simulated import KPIS, World, terms_of
from tests.studies.made_up import PLAIN, RESULTS

TERMS = terms_of("extends: quick", maps=10, rivals=0)
WITH_PANEL = terms_of("extends: standard", maps=20, rivals=2)


@dataclass
class Line:
    """Each build has luck of its own, unless it plays the very games of the one before."""

    seed: int
    elos: list
    pearls: list = ()
    alike: float = 0
    """The share of the level commits that change no game."""
    rivals: float = 0
    played: set = field(default_factory=set)

    def __post_init__(self):
        dice, self.luck, self.builds = random.Random(self.seed), {}, []
        self.pearls = self.pearls or [0] * len(self.elos)
        levels = [*zip(self.elos, self.pearls, strict=True)]
        for place, level in enumerate(levels):
            name = digest("build", place)
            copy = place and level == levels[place - 1] and dice.random() < self.alike
            self.luck[name] = self.luck[self.builds[-1].artifact] if copy else place
            bot = Bot(spec=f"b{place}", source=name, code=name)
            self.builds.append(
                DistinctBuild(f"{place:010}".ljust(40, "0"), f"Commit {place}", bot, name)
            )

    def record(self, match):
        places = [self.luck.get(bot) for bot in (match.a, match.b)]
        a, b = (self.rivals if it is None else self.elos[it] for it in places)
        dice = random.Random(f"{self.seed} {match.seed} {places}")
        winner = SIDES[dice.random() >= expected_score(a - b)]
        readings = {
            side: {
                "score": RESULTS[winner == side],
                "pearls": Reading(value=dice.gauss(50 + self.pearls[place or 0], 10)),
            }
            for side, place in zip(SIDES, places, strict=True)
        }
        course = f"{match.seed} {places}"
        return PLAIN.model_copy(update={"winner": winner, "readings": readings, "course": course})

    def gather(self, need):
        if need.position.stage == "build":
            return [Built(artifact=job.source) for job in need.jobs]
        self.played.update(job.match for job in need.jobs)
        return [self.record(job.match) for job in need.jobs]

    def follow(self, idle_after=1, releases=()):
        """Merges the builds in turn. After each idle time, it yields the points."""
        points = []
        for number, it in enumerate(self.builds):
            about = {
                "commit": it.commit,
                "title": it.title,
                "home": "https://example.invalid",
                "bot": it.bot,
            }
            points.append(progress.Point(repository="team/bot", number=number, **about))
            if number % idle_after == 0 or it == self.builds[-1]:
                merged = [point.bot for point in points]
                self.idle(points, [each for each in releases if each.bot in merged])
                yield points

    def idle(self, points, releases):
        arena = self.arena(TERMS)

        def line_up(built):
            yield from ()
            return against(arena, built[0][1])

        game = SimpleNamespace(toolchain_version=lambda: "1")
        tracker = progress.Tracker(game, TERMS, 240, line_up)
        while point := progress.due(points, releases):
            points[point.number] = drive(tracker.advance(point, points, releases), self.gather)

    def arena(self, terms):
        arena = World(baseline=self.builds[0].artifact).arena(terms)
        kpis = {name: KPIS[name] for name in ("score", "pearls")}
        named = arena.naming(built=((it.bot, it.artifact) for it in self.builds))
        return replace(named, kpis=kpis, baseline=None, candidates=frozenset())

    def history(self, terms=TERMS, kpi="score", games=bisection.GAMES):
        steps = bisection.bisect(self.arena(terms), terms, self.builds, kpi, games)
        return drive(steps, self.gather)


def planted(seed, step=-150, builds=32, **options):
    """A history with one step at a place that the seed chooses, and that step's commit."""
    place = 1 + seed % (builds - 1)
    line = Line(seed, [0] * place + [step] * (builds - place), **options)
    return line, line.builds[place].commit


def alarms(line, **options):
    """For each idle time, the newest point's fall, if it has one."""
    newest = (points[-1].assessment for points in line.follow(**options))
    return [it and it.fall for it in newest]
