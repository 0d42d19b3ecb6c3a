"""Are the released bots still what was released?"""

from collections.abc import Sequence
from dataclasses import dataclass

from gatekeeper.arena.results import Detail, GateResult, counted
from gatekeeper.games.jobs import Broken

NAME = "frozen"


@dataclass(frozen=True)
class Version:
    """A released folder as one commit has it."""

    artifact: str
    code: str
    """Of its sources without comments, since a moved line can change an artifact."""
    compiled: bool = True
    """If not, the artifact is the files, and changes with each comment and line ending."""

    @property
    def hashes(self) -> set[str]:
        return {self.artifact, self.code}


@dataclass(frozen=True)
class Release:
    folder: str
    listed: str | None
    established: bool
    """Whether the base's policy already lists it so."""
    before: Version | Broken | None
    after: Version | Broken

    @property
    def as_listed(self) -> bool:
        return isinstance(self.after, Version) and self.listed in self.after.hashes

    @property
    def intact(self) -> bool:
        """A change does not answer for a mismatch that was there before it."""
        before, after = self.before, self.after
        if isinstance(before, Version) and isinstance(after, Version):
            vouched = self.established or self.listed in before.hashes
            return self.as_listed or (vouched and bool(before.hashes & after.hashes))
        never_built = isinstance(before, Broken) and isinstance(after, Broken)
        return self.as_listed or (self.established and never_built)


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
