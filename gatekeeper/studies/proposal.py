"""Confirmed values as a patch, with the registration that `check` will ask for."""

import difflib
import io
import posixpath
from collections.abc import Iterator

from gatekeeper.gates.registration import CHANGES_FOLDER
from gatekeeper.studies.results import Proposal, Values
from gatekeeper.studies.subject import Subject
from gatekeeper.values import digest

NO_NEWLINE = b"\n\\ No newline at end of file\n"


def propose(subject: Subject, values: Values) -> Proposal:
    edited = subject.pins.game.set_switches(subject.files, values)
    registration = f"kind: retune\ntarget: {subject.target}\n"
    # A name of its own, since attempts are counted by name and an old file cannot be added again.
    name = digest(subject.variant({}).job, values)[:8]
    lines: list[bytes] = []
    for path, contents in edited.items():
        place = posixpath.normpath(posixpath.join(subject.folder, path))
        lines += _diff(place, subject.files.get(path), contents)
    lines += _diff(f"{CHANGES_FOLDER}/retune-{name}.yaml", None, registration.encode())
    patch = b"".join(lines)
    return Proposal(
        patch=patch.decode(errors="replace"),
        file=subject.pins.blobs.put(patch),
        registration=registration,
    )


def _diff(path: str, before: bytes | None, after: bytes) -> Iterator[bytes]:
    """As Git reads it: only a line feed ends a line, and a tab ends a name with spaces."""
    old, new = (io.BytesIO(contents or b"").readlines() for contents in (before, after))
    end = "\t" if " " in path else ""
    was, now = "/dev/null" if before is None else f"a/{path}{end}", f"b/{path}{end}"
    for line in difflib.diff_bytes(difflib.unified_diff, old, new, was.encode(), now.encode()):
        yield line if line.endswith(b"\n") else line + NO_NEWLINE
