"""Made-up games with a known truth, for driving the real gates thousands of times."""

import random
from dataclasses import dataclass, field, replace

from gatekeeper.arena import schedules
from gatekeeper.arena.arena import Arena
from gatekeeper.arena.pinned import Bot, PinnedMap, PinnedOpponent, Pinner
from gatekeeper.check import attempts
from gatekeeper.games.jobs import GameRecord, Measuring
from gatekeeper.games.kpis import Kpi, KpiRequest, Reading
from gatekeeper.games.play import SIDES, other
from gatekeeper.games.unswbc.replay.complaints import FAULT_KINDS
from gatekeeper.gates.census import stages as census
from gatekeeper.gates.gate import Builds, Case, Draw, Kind, Situation
from gatekeeper.gates.registration import Registration
from gatekeeper.gates.sprt import sprt
from gatekeeper.jobs.loop import drive
from gatekeeper.policy.loading import load_policy
from gatekeeper.policy.terms import Terms
from gatekeeper.reading.document import read_document
from gatekeeper.stats.elo import expected_score
from gatekeeper.values import digest, sha256

REPLAY = b"stands for every replay"
BASELINE, CANDIDATE, PANEL, RAMMER = map(digest, ["baseline", "candidate", "panel", "rammer"])
THIRD = digest("third")
OPPONENTS = {"baseline": BASELINE, "grazer": PANEL, "rammer": RAMMER, "third": THIRD}
MEASURING = Measuring(version="1", request=KpiRequest())
KPIS = {
    name: Kpi(name=name, unit="", better=better, description="", early_end="", headline=True)
    for name, better in [("score", "higher"), ("pearls", "higher"), ("deaths", "lower")]
}
FIX = Registration(kind="fix")
FEATURE = Registration(target="pearls")


def terms_of(policy="extends: standard", maps=20, rivals=2):
    opponents = [
        PinnedOpponent(name=name, set=set_name, bot=Bot(spec=name, source=PANEL, code=PANEL))
        for name, set_name in [("grazer", "panel"), ("rammer", "aggressive"), ("third", "panel")][
            :rivals
        ]
    ]
    return Terms(
        policy=load_policy(read_document("policy.yaml", policy.encode())),
        origin="test",
        maps=[
            PinnedMap(name=f"m{i}", text=digest(i), map_class=f"c{i % 5}", spec=f"m{i}")
            for i in range(maps)
        ],
        opponents=opponents,
    )


@dataclass
class World:
    """A twin repeats the baseline's result, or with the chance `afresh` is played anew."""

    seed: int = 0
    elo: float = 0
    pearls: float = 0
    afresh: float = 0.7
    map_spread: float = 0
    """The standard deviation between maps of the effect on pearls."""
    elo_by_map: dict = field(default_factory=dict)
    pearls_by_map: dict = field(default_factory=dict)
    rivals: float = 0
    """The Elo of each opponent but the mirror."""
    side_bias: dict = field(default_factory=dict)
    """By map, the Elo that side A is worth."""
    baseline: str = BASELINE
    candidate: str = CANDIDATE
    until: int | None = None
    """The rounds that settle pearls."""
    edit: object = None
    """Changes a record, given its match."""
    played: set = field(default_factory=set)

    def dice(self, *parts):
        return random.Random(repr((self.seed, *parts)))

    def pearl_effect(self, map_text):
        spread = self.dice("map", map_text).gauss(0, self.map_spread)
        return self.pearls_by_map.get(map_text, self.pearls + spread)

    def record(self, match):
        side = next((side for side in SIDES if match.artifact(side) == self.candidate), None)
        arms = [self.baseline if bot == self.candidate else bot for bot in (match.a, match.b)]
        usual = self.dice(match.map, match.seed, arms)
        own = self.dice(match.map, match.seed, match.a, match.b)
        a, b = (0 if bot == self.baseline else self.rivals for bot in arms)
        lead = a - b + self.side_bias.get(match.map, 0)
        winner = SIDES[usual.random() >= expected_score(lead)] if lead else usual.choice(SIDES)
        pearls = {each: usual.gauss(50, 10) for each in SIDES}
        differs = side and (self.afresh or self.pearls)
        if differs:
            lead = lead if side == "A" else -lead
            before = expected_score(lead)
            edge = expected_score(lead + self.elo_by_map.get(match.map, self.elo)) - before
            afresh = max(self.afresh, edge / (1 - before), -edge / before)
            if own.random() < afresh:
                winner = side if own.random() < before + edge / afresh else other(side)
            # Both twins of a block share part of their luck.
            shared = self.dice("block", match.map, match.seed, self.candidate).gauss(0, 4)
            pearls[side] += self.pearl_effect(match.map) + shared + own.gauss(0, 6)
        readings = {
            each: {
                "score": Reading(value=winner == each),
                "pearls": Reading(value=pearls[each]),
                "deaths": Reading(value=100 - pearls[each]),
            }
            for each in SIDES
        }
        record = GameRecord(
            winner=winner,
            rounds=match.until or 500,
            replay=sha256(REPLAY),
            course=f"{match.map} {match.seed} {(differs and side) or None}",
            turns=sha256(REPLAY),
            usage={},
            faults=(),
            measuring=MEASURING,
            readings=readings,
            seconds=0,
        )
        return self.edit(match, record) if self.edit else record

    def gather(self, need):
        self.played.update(job.match for job in need.jobs)
        return [self.record(job.match) for job in need.jobs]

    def arena(self, terms):
        names = {pinned.text: pinned.name for pinned in terms.maps}
        opponents = OPPONENTS | {"baseline": self.baseline}
        names |= {artifact: name for name, artifact in opponents.items()}
        return Arena(
            rules="1",
            measuring=MEASURING,
            kpis=KPIS | {"pearls": KPIS["pearls"].model_copy(update={"until": self.until})},
            unit="dragon",
            baseline=self.baseline,
            candidates=frozenset([self.candidate]),
            opponents=opponents,
            tolerated=terms.policy.tolerate,
            absolute=FAULT_KINDS if terms.policy.old_faults == "fail" else (),
            names=names | {self.candidate: "candidate"},
        )

    def census_steps(self, terms, claim=FIX, ships=True, attempt=1, stage=census.confirm):
        design = terms.policy.census.design(terms, claim, not ships, attempt)
        section = terms.policy.census
        slots = section.screen_slots if stage is census.screen else section.slots
        seeds = schedules.attempt_seeds("secret", BASELINE, attempt)
        return stage(
            census.Stage("census", self.arena(terms), design, slots(terms), seeds, self.candidate)
        )

    def census(self, terms, claim=FIX, **options):
        return drive(self.census_steps(terms, claim, **options), self.gather)

    def sprt(self, terms):
        slots = schedules.lay_out(terms, ["mirror"], terms.policy.sprt.games // 2)
        blocks = schedules.seeded(slots, OPPONENTS, schedules.fixed_seeds)
        test = terms.policy.sprt.pair_test(len(terms.maps))
        return drive(sprt(self.arena(terms), test, blocks, self.candidate), self.gather)[0]

    def check(self, store, terms, claim=FIX, edit="the edit", more=None, kind=None):
        """One run of the policy's census or SPRT, through the ledger. Gives its attempt too."""
        bots = dict.fromkeys(["candidate", "candidate_code", "head_code"], self.candidate)
        names = {"repository": str(self.seed), "name": "change", "claim": digest(claim)}
        key = attempts.AttemptKey(
            baseline=self.baseline, edit={"lines": edit}, more=more, **names, **bots
        )
        attempt = attempts.enter(store, key)
        case = self.case(store, terms, claim, attempt, kind)
        result = drive((terms.policy.census or terms.policy.sprt).run(case), self.gather)
        return result, attempts.count(store, key, attempt, result, [result])

    def case(self, store, terms, claim, attempt=None, kind=None, held=False):
        attempt = attempt or attempts.Attempt(number=1, candidate=self.candidate, earlier=())
        seeds = schedules.attempt_seeds("secret", attempt.first_baseline, attempt.number)
        kept = attempt.extensions, attempt.evidence, held
        draw = Draw(attempt.number, self.candidate, seeds, *kept)
        kind = kind or (Kind.FEATURE if claim.target else Kind.FIX)
        builds = Builds(self.baseline, *[self.candidate] * 3)
        sources, pinner = ("bot", None, None, ()), Pinner(None, store.blobs)
        situation = Situation(kind, claim, True, True)
        return Case(situation, terms, *sources, builds, self.arena(terms), pinner, draw)

    def on_base(self, number, edit="the edit", **changes):
        """The same edit on another base, where both arms are other bots with other luck."""
        bots = {"baseline": digest("base", number), "candidate": digest(number, edit)}
        return replace(self, played=set(), **bots | changes)


def row(result, label):
    return next(row for row in result.tables[0].rows if row.label == label)


def side_of(artifact, match):
    return next((side for side in SIDES if match.artifact(side) == artifact), None)


def won_by(side, record, **more):
    readings = {
        each: {**record.readings[each], "score": Reading(value=each == side)} for each in SIDES
    }
    return record.model_copy(update={"winner": side, "readings": readings, **more})
