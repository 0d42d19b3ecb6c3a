"""How the safety gates get their inputs: builds, scenarios and fresh maps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import cycle

from gatekeeper.arena import schedules
from gatekeeper.arena.arena import Arena
from gatekeeper.arena.building import broken_result, build
from gatekeeper.arena.results import GateResult
from gatekeeper.arena.twins import PinnedMap, Slot
from gatekeeper.change.inputs import Pins
from gatekeeper.change.plan import Bot, PinnedRelease, PinnedScenario, Plan
from gatekeeper.change.safety import frozen_by
from gatekeeper.check.lineup import Lineup
from gatekeeper.check.trying import Trying
from gatekeeper.games.bots import BadBot, Files, unpack
from gatekeeper.games.jobs import Broken
from gatekeeper.games.maps import GameMap
from gatekeeper.games.protocol import Game
from gatekeeper.games.safety import Safety
from gatekeeper.gates import cpu, frozen, generality, unseen
from gatekeeper.jobs.steps import CutShort, Steps
from gatekeeper.policy.model import MIRROR

GATES = (frozen.NAME, generality.NAME, cpu.NAME, unseen.NAME)


def check_frozen(plan: Plan, game: Game) -> Steps[GateResult]:
    # A stored run may be judged again under another policy than the one that it was pinned for.
    listed = {*frozen_by(plan.terms), *frozen_by(plan.proposed)}
    releases = [each for each in plan.releases if (each.folder, each.listed) in listed]
    if len(releases) < len(listed):
        raise CutShort("the run did not pin the folders that this policy freezes")
    pairs = [bot for release in releases for bot in (release.before, release.after) if bot]
    built = dict(zip(pairs, (yield from build(game, pairs)), strict=True))

    def version(bot: Bot | Broken) -> frozen.Version | Broken:
        artifact = built[bot]
        if isinstance(artifact, Broken):
            return artifact
        assert isinstance(bot, Bot)
        return frozen.Version(artifact, bot.code, compiled=artifact != bot.source)

    def release(it: PinnedRelease) -> frozen.Release:
        before = version(it.before) if it.before else None
        return frozen.Release(it.folder, it.listed, it.established, before, version(it.after))

    return frozen.frozen([*map(release, releases)])


@dataclass(frozen=True)
class SafetyGates:
    """They judge the committed artifact, which is what would ship."""

    lineup: Lineup
    pins: Pins

    def generality(self) -> GateResult:
        plan, game = self.lineup.plan, self.pins.game
        terms = plan.terms
        assert terms.policy.generality
        known = dict(game.bundled_maps())
        for pinned in (*terms.maps, *terms.held_out):
            text = self.pins.blobs.get(pinned.text).decode()
            known[pinned.name] = GameMap(name=pinned.name, text=text)
        maps = [m for m in known.values() if m.name.lower() not in terms.policy.generality.allow]
        before, after = self._files(plan.baseline), self._files(plan.candidate)
        return generality.generality(self._safety, maps, before, after, plan.folder)

    def cpu(self) -> Steps[GateResult]:
        terms = self.lineup.plan.terms
        rules, staged = terms.policy.cpu, terms.cpu
        assert rules
        assert staged
        scenarios = [staged.self_test, staged.fallback, *staged.scenarios]
        opponents = list(dict.fromkeys(s.opponent for s in scenarios if s.opponent))
        burning = [self._switched_on(rules.fallback.switch)] if rules.fallback else []
        bots = [*opponents, *burning]
        artifacts: dict[Bot | Broken, str] = {}
        for bot, built in zip(bots, (yield from build(self.pins.game, bots)), strict=True):
            if isinstance(built, str):
                artifacts[bot] = built
            elif bot in burning:
                lead = "the build that forces the fallback cannot be made"
                return broken_result(cpu.NAME, "fail", lead, built, self.lineup.plan.folder)
            else:
                return broken_result(cpu.NAME, "error", "a scenario's bot is broken", built, None)

        def stage(pinned: PinnedScenario) -> cpu.Stage:
            opponent = artifacts[pinned.opponent] if pinned.opponent else None
            return cpu.Stage(pinned.scenario, pinned.maps, opponent)

        names = {built: bot.spec for bot, built in artifacts.items() if isinstance(bot, Bot)}
        arena = self._arena([pinned for scenario in scenarios for pinned in scenario.maps], names)
        gate = cpu.CpuGate(arena, self._safety.version, rules, self.lineup.committed)
        forced = (stage(staged.fallback), artifacts[burning[0]]) if burning else None
        stages = [*map(stage, staged.scenarios)]
        return (yield from gate.judge(stage(staged.self_test), stages, forced))

    def unseen(self, trying: Trying) -> Steps[GateResult]:
        return trying.confirming(unseen.NAME, self._unseen(trying))

    def _unseen(self, trying: Trying) -> Steps[GateResult]:
        lineup, terms, game = self.lineup, self.lineup.plan.terms, self.pins.game
        rules, seeds = terms.policy.unseen, trying.seeds(unseen.NAME)
        assert rules
        maps = list(terms.held_out)
        for index, family in zip(range(rules.maps), cycle(rules.families or game.map_families())):
            fresh = game.generate_map(family, seeds("map", index))
            maps.append(self.pins.map(fresh, fresh.name, game.map_classes()))
        slots = [Slot(pinned, schedules.BASELINE, MIRROR, lap=0) for pinned in maps]
        opponent = {schedules.BASELINE: lineup.arena.baseline or lineup.committed}
        blocks = schedules.seeded(slots, opponent, seeds)
        arena, version = self._arena(maps, {}), self._safety.version
        return (
            yield from unseen.unseen(arena, version, rules.silent_deaths, blocks, lineup.committed)
        )

    @property
    def _safety(self) -> Safety:
        assert self.pins.game.safety, "a policy that needs it is refused when it is pinned"
        return self.pins.game.safety

    def _arena(self, maps: Sequence[PinnedMap], bots: Mapping[str, str]) -> Arena:
        arena = self.lineup.arena
        names = {**{pinned.text: pinned.spec for pinned in maps}, **bots, **arena.names}
        return replace(arena, candidates=frozenset([self.lineup.committed]), names=names)

    def _files(self, bot: Bot | Broken) -> Files:
        return unpack(self.pins.blobs.get(bot.source)) if isinstance(bot, Bot) else {}

    def _switched_on(self, switch: str) -> Bot | Broken:
        candidate = self.lineup.plan.candidate
        assert isinstance(candidate, Bot)
        try:
            return self.pins.uploaded(self._files(candidate), candidate.spec, {switch: True})
        except BadBot as error:
            return Broken.by(error)
