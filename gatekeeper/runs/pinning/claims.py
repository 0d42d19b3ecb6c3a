"""Finding the registration that a change brings."""

import posixpath
from contextlib import suppress

from gatekeeper.errors import BadInput
from gatekeeper.policy.document import Document, read_document
from gatekeeper.policy.registration import CHANGES_FOLDER, Registration
from gatekeeper.runs.pinning.snapshots import Listed

OUR_FOLDER = posixpath.dirname(CHANGES_FOLDER)


def is_yaml(path: str) -> bool:
    return path.lower().endswith((".yaml", ".yml"))


def find_claim(base: Listed, merged: Listed) -> tuple[str | None, Document | None]:
    """The name and file of the one that the change adds or edits."""
    written = [
        path
        for path in merged.contents
        if path.startswith(f"{OUR_FOLDER}/")
        and base.entries.get(path) != merged.entries[path]
        and base.read(path) != merged.read(path)
    ]
    claims = [path for path in written if path.startswith(f"{CHANGES_FOLDER}/") and is_yaml(path)]
    if claims[1:]:
        names = ", ".join(map(posixpath.basename, claims))
        raise BadInput(
            f"The change adds or edits several registrations: {names}. "
            f"Keep one in {CHANGES_FOLDER}, and test the others in changes of their own."
        )
    for path in claims:
        name = posixpath.splitext(path.removeprefix(f"{CHANGES_FOLDER}/"))[0]
        return name, read_document(path, merged.contents[path])
    # Passing one over would judge the change as a fix, with no switch and no target.
    for path in (path for path in written if _is_registration(merged, path)):
        raise BadInput(f"{path} is a registration. Save it as {CHANGES_FOLDER}/NAME.yaml.")
    return None, None


def _is_registration(tree: Listed, path: str) -> bool:
    with suppress(BadInput):
        keys = read_document(path, tree.contents[path]).data.keys()
        return bool(keys) and keys <= Registration.model_fields.keys()
    return False
