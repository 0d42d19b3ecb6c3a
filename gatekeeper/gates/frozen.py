"""Are the released bots still what was released?"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar, Self

from pydantic import BeforeValidator, Field, RootModel

from gatekeeper.arena.building import build
from gatekeeper.arena.pinned import Bot, PinnedRelease, Setting
from gatekeeper.arena.results import Detail, GateResult
from gatekeeper.games.jobs import Broken
from gatekeeper.gates.gate import Case, Edit, Gate, Situation, list_edits
from gatekeeper.jobs.steps import CutShort, Steps
from gatekeeper.reading.fields import RepositoryPath
from gatekeeper.wording import counted

NAME = "frozen"


@dataclass(frozen=True)
class Version:
    """A released folder as one commit has it."""

    artifact: str
    code: str
    """The hash of its sources without comments, since a moved line can change an artifact."""
    compiled: bool = True
    """False if the artifact is the source itself, which any comment or line ending changes."""

    @property
    def hashes(self) -> set[str]:
        return {self.artifact, self.code}


@dataclass(frozen=True)
class Release:
    folder: str
    listed: str | None
    established: bool
    """Whether the base's policy already lists this folder with this hash."""
    before: Version | Broken | None
    after: Version | Broken

    @property
    def as_listed(self) -> bool:
        return isinstance(self.after, Version) and self.listed in self.after.hashes

    @property
    def intact(self) -> bool:
        """Whether the bot is as listed, or as it was. An old mismatch does not fail a change."""
        before, after = self.before, self.after
        if isinstance(before, Version) and isinstance(after, Version):
            vouched = self.established or self.listed in before.hashes
            return self.as_listed or (vouched and bool(before.hashes & after.hashes))
        never_built = isinstance(before, Broken) and isinstance(after, Broken)
        return self.as_listed or (self.established and never_built)


def _hash(typed: object) -> str:
    if not re.fullmatch("[0-9a-f]{64}", word := str(typed).strip().lower()):
        raise ValueError("a SHA-256 has 64 hexadecimal digits. Leave it out to have it printed")
    return word


Hashes = Annotated[
    dict[RepositoryPath, Annotated[str, BeforeValidator(_hash)] | None], Field(max_length=500)
]


class Frozen(RootModel[Hashes], Gate):
    """The hash of each released bot, by folder. If one is left out, the gate prints it."""

    name: ClassVar = NAME
    rank: ClassVar = 10
    looser_when_higher: ClassVar = {"root": None}

    def applies(self, situation: Situation) -> bool:
        return True

    def run(self, case: Case) -> Steps[GateResult]:
        # A stored run may be judged again under another policy than the one that it was pinned for.
        if not self.root.items() <= {(it.folder, it.listed) for it in case.releases}:
            raise CutShort("the run did not pin the folders that this policy freezes")
        bots = [bot for it in case.releases for bot in (it.before, it.after) if bot]
        built = dict(zip(bots, (yield from build(case.pinner.game, bots)), strict=True))

        def version(bot: Bot | Broken) -> Version | Broken:
            if isinstance(artifact := built[bot], Broken):
                return artifact
            assert isinstance(bot, Bot)
            return Version(artifact, bot.code, compiled=artifact != bot.source)

        def release(it: PinnedRelease) -> Release:
            before = version(it.before) if it.before else None
            return Release(it.folder, it.listed, it.established, before, version(it.after))

        return frozen([*map(release, case.releases)])

    def sentences(self, setting: Setting) -> Iterator[str]:
        if self.root:
            yield f"These released bots may change only in comments: {', '.join(self.root)}."

    def edits(self, old: Self, before: Setting, after: Setting) -> Iterator[Edit]:
        was, now = (
            [f"{folder} at {listed[:12]}" if listed else folder for folder, listed in it.items()]
            for it in (old.root, self.root)
        )
        return list_edits("frozen bots", was, now, longer_is_looser=False)


def frozen(releases: Sequence[Release]) -> GateResult:
    if changed := [release for release in releases if not release.intact]:
        more = f", and {len(changed) - 1} more" if changed[1:] else ""
        return GateResult(
            name=NAME,
            verdict="fail",
            summary=_problem(changed[0]) + more,
            details=tuple(map(_evidence, changed)),
        )
    summary = f"{counted(len(releases), 'released bot')} unchanged"
    drifted = [release for release in releases if not release.as_listed]
    return GateResult(
        name=NAME,
        verdict="pass",
        summary=summary if releases else "the policy lists no released bot yet",
        notes=tuple(
            f"{release.folder} lacked its listed hash before this change too."
            for release in drifted
        ),
        details=tuple(map(_evidence, drifted)),
    )


def _problem(release: Release) -> str:
    bot = f"the released bot {release.folder}"
    if isinstance(release.after, Broken):
        return f"{bot} does not build: {release.after.problem}"
    if not release.listed and not release.established:
        return f"{bot} is listed without its hash"
    if not release.established:
        return f"{bot} does not have its listed hash"
    return f"{bot} changes. Put new work in another folder"


def _evidence(release: Release) -> Detail:
    lines = [f"listed:  {release.listed or 'no hash'}"]
    if isinstance(after := release.after, Version):
        lines += [
            f"built:   {after.artifact}",
            f"sources: {after.code}",
            "To freeze it as it is now, list either of those in the policy:",
            f"frozen:\n  {release.folder}: {after.artifact if after.compiled else after.code}",
        ]
    else:
        lines.append(after.log or after.problem)
    return Detail(title=f"SHA-256 of {release.folder}", text="\n".join(lines))
