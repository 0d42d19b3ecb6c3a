"""A fingerprint of what a change does to a bot's code, which a rebase leaves as it is."""

from difflib import SequenceMatcher
from typing import Self

from gatekeeper.games.bots import Files
from gatekeeper.games.protocol import Game
from gatekeeper.values import Value, sha256

MAX_PLACES = 500


class CodeEdit(Value):
    lines: str
    """A hash of the lines that the change removes and adds, in order and without comments."""
    places: tuple[tuple[str, str], ...] = ()
    """For each pure insertion or deletion, hashes of the line before it and the line after it."""

    @classmethod
    def between(cls, game: Game, before: Files, after: Files) -> Self:
        sides = [game.without_comments(files) if files else {} for files in (before, after)]
        hunks, places = [], []
        for path in sorted({*sides[0], *sides[1]}):
            old, new = ([b"", *side.get(path, b"").splitlines(), b""] for side in sides)
            steps = SequenceMatcher(None, old, new).get_opcodes() if old != new else []
            for kind, start, end, new_start, new_end in steps:
                if kind != "equal":
                    hunks.append((path, old[start:end], new[new_start:new_end]))
                if kind in ("insert", "delete"):
                    around = old[max(start - 1, 0)], old[min(end, len(old) - 1)]
                    places.append([sha256(line)[:8] for line in around])
        return cls(lines=sha256(repr(hunks).encode()), places=places[:MAX_PLACES])

    def is_like(self, other: Self) -> bool:
        """Whether both edit the same lines in the same places.

        One matching neighbour is enough, since the base may have edited the other. A line that has
        moved matches neither.
        """
        pairs = zip(self.places, other.places, strict=False)
        return self.lines == other.lines and all(a[0] == b[0] or a[1] == b[1] for a, b in pairs)
