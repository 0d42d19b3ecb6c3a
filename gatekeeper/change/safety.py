"""Pinning what the safety gates need: scenarios, and the released bots on both commits."""

from collections.abc import Callable, ItemsView, Sequence

from gatekeeper.arena.twins import PinnedMap
from gatekeeper.change.inputs import Pins
from gatekeeper.change.plan import Bot, CpuScenarios, PinnedRelease, PinnedScenario, Terms
from gatekeeper.games.jobs import Broken
from gatekeeper.games.maps import ClassRules
from gatekeeper.games.safety import Safety, Scenario
from gatekeeper.policy.safety import Cpu

BotIn = Callable[[str], Bot | Broken]
"""The bot in a folder of one commit."""


def pin_scenarios(
    pins: Pins, safety: Safety, rules: Cpu, large_maps: Sequence[PinnedMap], classes: ClassRules
) -> CpuScenarios:
    maps, bots = {**pins.game.bundled_maps(), **safety.maps()}, safety.bots()

    def pin(scenario: Scenario) -> PinnedScenario:
        name = scenario.opponent
        chosen = () if name else tuple(large_maps)
        length = {scenario.rounds_switch: rules.rounds} if scenario.rounds_switch else {}
        return PinnedScenario(
            scenario=scenario,
            maps=chosen or tuple(pins.map(maps[spec], spec, classes) for spec in scenario.maps),
            opponent=pins.uploaded(bots[name], name, length) if name else None,
        )

    wanted = (s for s in safety.scenarios if not rules.scenarios or s.name in rules.scenarios)
    return CpuScenarios(
        self_test=pin(safety.self_test),
        fallback=pin(safety.fallback),
        scenarios=tuple(map(pin, wanted)),
    )


def pin_releases(
    policies: Sequence[object], on_base: object, before: BotIn | None, after: BotIn
) -> tuple[PinnedRelease, ...]:
    """Those of every valid policy in play, so that a change cannot list a wrong hash either."""
    return tuple(
        PinnedRelease(
            folder=folder,
            listed=expected,
            established=(folder, expected) in frozen_by(on_base),
            before=before(folder) if before else None,
            after=after(folder),
        )
        for folder, expected in dict.fromkeys(entry for p in policies for entry in frozen_by(p))
    )


def frozen_by(terms: object) -> ItemsView[str, str | None]:
    """Folders and their hashes. What is not valid terms freezes nothing."""
    return ((terms.policy.frozen if isinstance(terms, Terms) else None) or {}).items()
