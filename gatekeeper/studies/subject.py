"""The bot that a study varies under a policy, and the patch that sets confirmed values in it."""

import difflib
import io
import os
import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from gatekeeper.arena import repetition
from gatekeeper.arena.building import build_all
from gatekeeper.arena.pinned import Bot, Pinner, describe_switches
from gatekeeper.arena.schedules import BASELINE
from gatekeeper.change.bots import main_bot
from gatekeeper.change.names import usable_bot
from gatekeeper.change.terms import declared_policy
from gatekeeper.change.workspace import Checkout
from gatekeeper.errors import BadInput
from gatekeeper.games.bots import Files
from gatekeeper.games.jobs import Broken, Build
from gatekeeper.games.kpis import KpiRequest, Marker
from gatekeeper.gates.registration import CHANGES_FOLDER, Registration
from gatekeeper.jobs.steps import Steps
from gatekeeper.policy.model import Module
from gatekeeper.policy.terms import Terms
from gatekeeper.reading.document import Document
from gatekeeper.studies.lab import Lab, Variant
from gatekeeper.studies.results import Proposal, Values
from gatekeeper.values import digest

NO_NEWLINE = b"\n\\ No newline at end of file\n"


@dataclass(frozen=True)
class Subject:
    pinner: Pinner
    terms: Terms
    repository: str
    folder: str
    """The bot's folder, from the top of the repository."""
    label: str
    bot: Bot
    target: str

    @property
    def files(self) -> Files:
        return self.pinner.files(self.bot)

    @property
    def is_settled_early(self) -> bool:
        """Whether short games can measure the target."""
        return bool(self.pinner.game.kpis(self.terms.kpi_request(self.target))[self.target].until)

    def variant(self, values: Values) -> Variant:
        name, bot = describe_switches(values), self.pinner.switched(self.bot, values)
        toolchain = self.pinner.game.toolchain_version()
        job = Build(toolchain=toolchain, source=bot.source) if isinstance(bot, Bot) else bot
        return Variant(name.removeprefix(","), values, self.bot.spec + name, job)

    def require_any(self, settings: Sequence[Values]) -> None:
        """Refuses settings of which none can be applied, since that is a typing mistake."""
        problems = []
        for values in settings:
            if not isinstance(job := self.variant(values).job, Broken):
                return
            problems.append(job.problem)
        raise BadInput(problems[0])

    def lab(self, modules: Sequence[Module] = ()) -> Steps[Lab]:
        """Builds the bot and its opponents. Raises MachineFault if seeds change no game."""
        game, terms = self.pinner.game, self.terms
        bots = {BASELINE: self.bot} | {it.name: it.bot for it in terms.opponents}
        built = dict(zip(bots, (yield from build_all(game, [*bots.values()])), strict=True))
        request, baseline = terms.kpi_request(self.target), built[BASELINE]
        arena = replace(
            terms.policy.arena(game, with_timelines(request, modules)),
            kpis=game.kpis(request),
            baseline=baseline,
            opponents=built,
        ).naming(terms.maps, zip(bots.values(), built.values(), strict=True))
        arena, _ = yield from repetition.tested(arena, terms, baseline, baseline)
        return Lab(arena, baseline, self.target, self.variant)


def with_timelines(request: KpiRequest, modules: Sequence[Module]) -> KpiRequest:
    timelines = {m.kpi: Marker(marker=m.marker, take="timeline") for m in modules if m.marker}
    return request.model_copy(update={"markers": request.markers | timelines})


def pin_subject(here: Checkout, policy: str | None, bot: str | None, kpi: str) -> Subject:
    """The subject of a study, which is the named bot, or else the gated one as it is on disk."""
    terms, game, target = here.terms(policy), here.workspace.game, kpi.strip().lower()
    flag = Document("--kpi", {"target": target}, {})
    flag.refuse(terms.claim_problems(flag.validate(Registration, flag.data), game))
    named = usable_bot(here, bot) if bot else None
    places = map(Path, filter(None, [bot, bot and bot.rpartition("@")[0]]))
    if place := next(filter(Path.is_dir, places), None):
        folder = Path(os.path.relpath(place.resolve(), here.top.root.resolve())).as_posix()
    else:
        folder = main_bot(game, here.tree, terms.policy, declared_policy(here.top))
    label = here.top.label(folder)
    pinned = named or usable_bot(here, label)
    return Subject(here.workspace.pinner, terms, here.identity, folder, label, pinned, target)


def propose(subject: Subject, values: Values) -> Proposal:
    edited = subject.pinner.game.set_switches(subject.files, values)
    registration = f"kind: retune\ntarget: {subject.target}\n"
    # The name is unique, since attempts are counted by name and no file can be added twice.
    name = digest(subject.variant({}).job, values)[:8]
    lines: list[bytes] = []
    for path, contents in edited.items():
        place = posixpath.normpath(posixpath.join(subject.folder, path))
        lines += _diff(place, subject.files.get(path), contents)
    lines += _diff(f"{CHANGES_FOLDER}/retune-{name}.yaml", None, registration.encode())
    patch = b"".join(lines)
    return Proposal(
        patch=patch.decode(errors="replace"),
        file=subject.pinner.blobs.put(patch),
        registration=registration,
    )


def _diff(path: str, before: bytes | None, after: bytes) -> Iterator[bytes]:
    """A diff as Git reads it: only a line feed ends a line, and a tab ends a name with spaces."""
    old, new = (io.BytesIO(contents or b"").readlines() for contents in (before, after))
    end = "\t" if " " in path else ""
    was, now = "/dev/null" if before is None else f"a/{path}{end}", f"b/{path}{end}"
    for line in difflib.diff_bytes(difflib.unified_diff, old, new, was.encode(), now.encode()):
        yield line if line.endswith(b"\n") else line + NO_NEWLINE
