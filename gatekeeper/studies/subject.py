"""The bot that a study varies, under the policy whose maps, opponents and rules it uses."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from gatekeeper.arena import repetition
from gatekeeper.arena.arena import Arena
from gatekeeper.arena.playing import build_all
from gatekeeper.arena.schedules import BASELINE, fixed_seeds, repetition_slots, seeded
from gatekeeper.change.governing import own_bot_folder
from gatekeeper.change.inputs import Pins, describe_switches
from gatekeeper.change.names import Surroundings
from gatekeeper.change.plan import Terms
from gatekeeper.change.tree import Disk, Snapshot
from gatekeeper.errors import BadInput
from gatekeeper.games.bots import BadBot, Files
from gatekeeper.games.jobs import Broken, Build, Measuring
from gatekeeper.games.kpis import KpiRequest, Marker
from gatekeeper.games.play import SIDES
from gatekeeper.gates.registration import Registration
from gatekeeper.jobs.steps import Steps
from gatekeeper.policy.patterns import Module
from gatekeeper.policy.validation import validate_registration
from gatekeeper.reading.document import Document
from gatekeeper.studies.lab import Lab, Variant
from gatekeeper.studies.results import Values


@dataclass(frozen=True)
class Subject:
    pins: Pins
    terms: Terms
    repository: str
    folder: str
    """From the repository's top."""
    spec: str
    files: Files
    target: str

    def variant(self, values: Values) -> Variant:
        name = describe_switches(values).removeprefix(",")
        job: Build | Broken
        try:
            bot = self.pins.uploaded(self.files, self.spec, values)
            job = Build(toolchain=self.pins.game.toolchain_version(), source=bot.source)
        except BadBot as error:
            job = Broken.by(error)
        return Variant(name, values, f"{self.spec},{name}", job)

    def require_any(self, settings: Sequence[Values]) -> None:
        """What no variant can set is a slip of the keyboard, and no finding."""
        problems = []
        for values in settings:
            if not isinstance(job := self.variant(values).job, Broken):
                return
            problems.append(job.problem)
        raise BadInput(problems[0])

    def lab(self, modules: Sequence[Module] = ()) -> Steps[tuple[Lab, Mapping[str, str]]]:
        """Also gives each opponent's artifact. Raises MachineFault if seeds change no game."""
        game, terms = self.pins.game, self.terms
        bots = [self.pins.uploaded(self.files, self.spec, {}), *(o.bot for o in terms.opponents)]
        artifacts = yield from build_all(game, bots)
        names = {pinned.text: pinned.spec for pinned in terms.maps}
        names |= {built: bot.spec for bot, built in zip(bots[::-1], artifacts[::-1], strict=True)}
        request = terms.policy.kpi_request(self.target)
        arena = Arena(
            rules=game.rules_version(),
            measuring=Measuring(
                version=game.kpi_version(), request=with_timelines(request, modules)
            ),
            kpis=game.kpis(request),
            unit=game.unit,
            baseline=artifacts[0],
            candidates=frozenset(),
            tolerated=terms.policy.tolerate,
            names=names,
            repeats=bool(game.repeats),
        )
        opponents = dict(
            zip([BASELINE, *(o.name for o in terms.opponents)], artifacts, strict=True)
        )
        if blocks := seeded(repetition_slots(terms), opponents, fixed_seeds):
            matches = dict.fromkeys(b.match(artifacts[0], side) for b in blocks for side in SIDES)
            differed = yield from repetition.sample(arena, list(matches))
            arena = replace(arena, repeats=not differed and terms.repeats is None)
        return Lab(arena, artifacts[0], self.target, self.variant), opponents


def with_timelines(request: KpiRequest, modules: Sequence[Module]) -> KpiRequest:
    timelines = {m.kpi: Marker(marker=m.marker, take="timeline") for m in modules if m.marker}
    return KpiRequest(names=request.names, markers=request.markers | timelines)


def pin_subject(here: Surroundings, policy: str | None, bot: Path | None, kpi: str) -> Subject:
    """The bot as it is in the working tree."""
    terms, repository = here.terms(policy)
    game, target = here.pins.game, kpi.strip().lower()
    claim = Document("--kpi", {"target": target}, {})
    validate_registration(claim.validate(Registration, claim.data), terms, claim, game)
    tree: Snapshot
    try:
        disk, tree = Disk(here.repository.root), here.repository.working_tree()
    except BadInput:
        disk = tree = Disk()
    if bot:
        folder = Path(os.path.relpath(bot.resolve(), disk.root.resolve())).as_posix()
    else:
        folder = terms.policy.bot or own_bot_folder(here.pins, tree, here.at)
    files = disk.files(folder)
    if game.manifest not in files:
        raise BadInput(f"There is no {game.manifest} in {disk.spec(folder)}. Name a bot's folder.")
    try:
        upload = game.upload(files)
    except BadBot as error:
        raise BadInput(f"The bot in {disk.spec(folder)} cannot be used: {error}") from error
    return Subject(here.pins, terms, repository, folder, disk.spec(folder), upload, target)
