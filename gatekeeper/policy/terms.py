"""A policy with everything that it names pinned, and the check that those names exist."""

from collections.abc import Collection

from gatekeeper.arena import repetition
from gatekeeper.arena.pinned import CpuScenarios, PinnedMap, PinnedOpponent
from gatekeeper.errors import BadInput
from gatekeeper.games.kpis import KpiRequest, OwnKpi
from gatekeeper.games.play import SIDES
from gatekeeper.games.protocol import Game
from gatekeeper.gates.census.gate import CLAIM_CENSUS
from gatekeeper.gates.census.validation import kpi_problems
from gatekeeper.gates.registration import Registration
from gatekeeper.policy.model import Policy
from gatekeeper.reading.document import Problems, Where, unknown_names
from gatekeeper.values import Value, added, digest


class Terms(Value):
    """A policy, with the maps and opponents that it names pinned by content."""

    policy: Policy
    origin: str
    maps: tuple[PinnedMap, ...]
    opponents: tuple[PinnedOpponent, ...]
    held_out: tuple[PinnedMap, ...] = ()
    cpu: CpuScenarios | None = None
    game: str | None = None
    """The version of the policy's own game, if it has one."""
    repeats: bool | None = True
    """Whether the game says that equal inputs give equal games. None means that it is unknown."""
    kpis: tuple[OwnKpi, ...] = added(())
    """All of the team's own KPIs, whether or not the policy names them."""

    @property
    def digest(self) -> str:
        maps = [(pinned.text, pinned.map_class) for pinned in (*self.maps, *self.held_out)]
        staged = [m.text for s in self.cpu.scenarios for m in s.maps] if self.cpu else []
        rivals = [rival.bot.source for rival in self.opponents]
        own = (it.kpi.key for it in self.kpi_request().own)
        return digest(self.policy, self.game, maps, staged, rivals, *own)

    def kpi_request(self, *targets: str) -> KpiRequest:
        """Ask for those KPIs, and for all that the policy names."""
        return self.policy.kpi_request(*targets).among(self.kpis)

    @property
    def markers(self) -> Collection[str]:
        return self.policy.markers

    @property
    def players(self) -> int:
        return self.policy.game.players if self.policy.game else len(SIDES)

    def most_games(self) -> int:
        gates = self.policy.gates
        return repetition.most_games(self) + sum(gate.most_games(self) for gate in gates)

    def problems(self, game: Game) -> Problems:
        """Find the names that do not exist, and the rules that can never pass."""
        policy = self.policy
        try:
            game.kpis(KpiRequest(markers=policy.kpi_request().markers))
        except BadInput as error:
            yield ("markers",), str(error)
        for name in sorted(policy.markers.keys() & {it.name for it in self.kpis}):
            yield ("markers", name), "one of the team's own KPIs has this name; choose another"
        yield from unknown_names(("tolerate",), "kind of fault", policy.tolerate, game.fault_kinds)
        for index, name in enumerate(policy.show):
            yield from kpi_problems(("show", index), name, self, game, decides=False)
        yield from self._pattern_problems(game)
        for gate in policy.gates:
            yield from (((gate.name, *where), what) for where, what in gate.problems(self, game))

    def claim_problems(self, claim: Registration, game: Game) -> Problems:
        return (self.policy.census or CLAIM_CENSUS).claim_problems(claim, self, game)

    def _pattern_problems(self, game: Game) -> Problems:
        for name, pattern in self.policy.patterns.items():
            named: dict[Where, object] = {("when", kpi): kpi for kpi in pattern.when}
            named |= {("round",): pattern.round, ("target",): pattern.target}
            for where, kpi in named.items():
                if isinstance(kpi, str):
                    decides = where == ("target",)
                    yield from kpi_problems(("patterns", name, *where), kpi, self, game, decides)
        known = [*game.losses.patterns, *self.policy.patterns]
        for index, module in enumerate(self.policy.modules):
            yield from unknown_names(("modules", index, "covers"), "pattern", module.covers, known)
