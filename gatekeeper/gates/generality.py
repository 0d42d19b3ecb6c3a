"""Does the change teach the bot about particular maps?"""

import posixpath
from collections import Counter
from collections.abc import Collection, Iterator
from typing import ClassVar, Self

from gatekeeper.arena.pinned import Setting
from gatekeeper.arena.results import Detail, GateResult
from gatekeeper.games.bots import Diagnostic, Files
from gatekeeper.games.maps import GameMap
from gatekeeper.games.protocol import Game
from gatekeeper.games.safety import Safety
from gatekeeper.gates.gate import ON_ITS_OWN, Case, Edit, Gate, Situation, list_edits
from gatekeeper.reading.document import Problems, unknown_names
from gatekeeper.reading.fields import Name, Section, Several
from gatekeeper.wording import counted

NAME = "generality"
MAX_ANNOTATIONS = 50


class Generality(Section, Gate):
    allow: Several[Name] = ()
    """The maps that the bot is allowed to know."""

    name: ClassVar = NAME
    rank: ClassVar = 20
    needs_safety: ClassVar = True
    looser_when_higher: ClassVar = {"allow": None}

    def applies(self, situation: Situation) -> bool:
        """Go by the sources too, since code that is added switched off can be switched on later."""
        return situation.ships or situation.edits_code

    def run(self, case: Case) -> GateResult:
        pinner = case.pinner
        known = dict(pinner.game.bundled_maps())
        for it in (*case.setting.maps, *case.setting.held_out):
            known[it.name] = GameMap(name=it.name, text=pinner.blobs.get(it.text).decode())
        maps = [it for it in known.values() if it.name.lower() not in self.allow]
        before = None if case.situation.kind in ON_ITS_OWN else pinner.files(case.baseline)
        return generality(case.safety, maps, before, pinner.files(case.candidate), case.folder)

    def problems(self, setting: Setting, game: Game) -> Problems:
        names = [*game.bundled_maps(), *(it.name for it in (*setting.maps, *setting.held_out))]
        return unknown_names(("allow",), "map", self.allow, [name.lower() for name in names])

    def sentences(self, setting: Setting) -> Iterator[str]:
        but = f", other than {', '.join(self.allow)}" if self.allow else ""
        yield f"A change may not add the name, text or coordinates of a known map{but}."

    def edits(self, old: Self, before: Setting, after: Setting) -> Iterator[Edit]:
        return list_edits("maps that the bot may know", old.allow, self.allow, True)


def generality(
    safety: Safety, maps: Collection[GameMap], before: Files | None, after: Files, folder: str
) -> GateResult:
    """Look for new knowledge of maps. If there is no `before`, all that the bot knows counts."""
    subject = "the bot holds" if before is None else "the change adds"
    added = [
        found.model_copy(update={"file": posixpath.normpath(posixpath.join(folder, found.file))})
        for found in _added(safety, maps, before or {}, after)
    ]
    if not added:
        summary = f"{subject} nothing that points to one of {counted(len(maps), 'known map')}"
        return GateResult(name=NAME, verdict="pass", summary=summary, notes=(safety.blind_spots,))
    shown = added[:MAX_ANNOTATIONS]
    lines = [f"{found.file}:{found.line} {found.message}" for found in shown]
    more = f", and {len(added) - 1:,} more" if added[1:] else ""
    advice = "If a bot may know a map, say so in the policy: `generality: {allow: [MAP]}`."
    return GateResult(
        name=NAME,
        verdict="fail",
        summary=f"{subject} map knowledge: {lines[0]}{more}",
        notes=(advice, safety.blind_spots),
        details=(Detail(title="The map knowledge", text="\n".join(lines)),),
        annotations=tuple(shown),
    )


def _added(
    safety: Safety, maps: Collection[GameMap], before: Files, after: Files
) -> list[Diagnostic]:
    """Find the knowledge that occurs more often than before, so that moving it adds nothing."""
    old, new = (
        safety.map_knowledge({p: text for p, text in ours.items() if theirs.get(p) != text}, maps)
        for ours, theirs in ((before, after), (after, before))
    )
    grown = Counter(found.message for found in new) - Counter(found.message for found in old)
    old_lines = set(_lines(old, before))
    suspects = [found for found in new if found.message in grown]
    rewritten = [
        found
        for found, line in zip(suspects, _lines(suspects, after), strict=True)
        if line not in old_lines
    ]
    return rewritten or suspects


def _lines(found: list[Diagnostic], files: Files) -> list[bytes]:
    lines = {path: files[path].split(b"\n") for path in {each.file for each in found}}
    return [lines[each.file][each.line - 1].strip() for each in found]
