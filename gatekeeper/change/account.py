"""The account of a change: what happens to each difference in its inventory.

A difference is judged, or is an input of the rules and needs approval, or has a named exemption.
Any other difference is refused.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from gatekeeper.change.bots import Upload
from gatekeeper.change.inventory import Inventory
from gatekeeper.change.plan import Host, Judged
from gatekeeper.change.tree import joined
from gatekeeper.errors import BadInput
from gatekeeper.wording import some_of


@dataclass(frozen=True)
class Account:
    judged: Judged
    base_folder: str
    folder: str
    """The judged bot's folder before and after the change. If none is judged, the main bot's."""
    needs_approval: tuple[str, ...]
    warnings: tuple[str, ...]
    ungated: tuple[str, ...]
    """The edited bots that go unjudged only because the policy lists them under `ungated`."""


class SeveralBots(BadInput):
    def __init__(self, folders: list[str]):
        super().__init__(
            f"The change edits several gated bots: {', '.join(folders)}. "
            "Give each a change of its own, so that each gets its own verdict."
        )
        self.folders = folders


def account(inventory: Inventory, host: Host, only: str | None = None) -> Account:
    """Decide which bot is judged. Raises BadInput if a difference cannot be accounted for.

    A caller that judges several edited bots one by one names each as `only`.
    """
    before, after = inventory.before, inventory.after
    old, new = inventory.roles_before, inventory.roles_after
    # A bot that is removed cannot ship. A policy that still names it is invalid, and fails.
    edited = [folder for folder in after if after[folder] != before.get(folder)]
    baselines = _baselines(inventory, edited)
    escaping = [it for it in (*baselines, *edited) if baselines.get(it, it) in before]
    if escaping and inventory.source == "change" and host.gates_merges and not host.can_approve:
        raise BadInput(
            f"The change edits the bot in {escaping[0]}, and its own policy would decide how "
            "that is judged. Merge the policy in a pull request of its own first."
        )
    if old.main in edited and old.main not in new.gated:
        raise BadInput(
            f"The change edits the bot in {old.main}, and its own policy would decide that "
            f"{new.main} is judged in its place. Undo the edit, or make it a change of its own."
        )
    ungated = []
    for folder in (it for it in edited if it not in {*old.gated, *new.gated, *baselines}):
        if folder in inventory.checked_apart:
            _refuse_unseen(folder, before.get(folder), after[folder])
        elif folder in inventory.ungated:
            ungated.append(folder)
        elif not _is_move_or_copy(inventory, after[folder]):
            raise _unnamed(folder, after[folder], new.main)
    if only:
        baselines = {only: baselines[only]}
    if len(baselines) > 1:
        raise SeveralBots(sorted(baselines))
    folder, baseline = next(iter(baselines.items()), (new.main, old.main))
    if baselines and folder in after:
        _refuse_unseen(folder, before.get(baseline or ""), after[folder])
    return Account(
        judged="no bot" if not baselines else "edited bot" if baseline else "new bot",
        base_folder=baseline or folder,
        folder=folder,
        needs_approval=tuple(_approvals(inventory, baseline if baselines else None)),
        warnings=tuple(_warnings(inventory, folder, baseline, ungated)),
        ungated=tuple(ungated),
    )


def _baselines(inventory: Inventory, edited: list[str]) -> dict[str, str | None]:
    """Map each bot that must be judged to the folder that it replaces, or to None if it is new."""
    before, after = inventory.before, inventory.after
    old, new = inventory.roles_before, inventory.roles_after
    if new.main not in {*before, *after}:
        raise BadInput(
            f"The policy gates {new.main}, which is no bot of the game that this check plays. "
            "Choose a policy for the repository's own game."
        )
    found: dict[str, str | None] = {it: it for it in edited if it in old.gated & before.keys()}
    found.pop(new.main, None)
    if before.get(old.main) != after.get(new.main):
        found[new.main] = old.main if before else None
    joining = sorted((new.gated & after.keys()) - old.gated - {new.main})
    leaving = sorted((old.gated & before.keys()) - new.gated - {old.main})
    # A bot that only gets another name neither joins nor leaves.
    replaced = [it for it in leaving if before[it] not in map(after.get, joining)]
    for folder in (it for it in joining if after[it] not in map(before.get, old.gated)):
        if replaced[1:]:
            raise BadInput(
                f"The change gates {folder}, and no longer {some_of(replaced)}, so it is not clear "
                "which bot that replaces. Replace one bot at a time."
            )
        if replaced or folder in edited:
            found[folder] = next(iter(replaced), folder if folder in before else None)
    for folder, parent in inventory.parents.items():
        if folder not in old.gated | new.gated and after[folder] != before.get(parent or ""):
            found[folder] = parent
    return found


def _is_move_or_copy(inventory: Inventory, upload: Upload) -> bool:
    """Whether the upload is a moved bot, or a copy of a gated one, which is judged anyway."""
    before, after = inventory.before, inventory.after
    originals = [
        before[it] for it in before if it in inventory.roles_before.gated or it not in after
    ]
    originals += (before[it] for it in inventory.parents.values() if it)
    return upload in [*originals, *map(after.get, inventory.roles_after.gated)]


def _refuse_unseen(folder: str, before: Upload | None, after: Upload) -> None:
    """Refuse a bot that would be built from other files than those that its author uploads."""
    was = before.submodules if before else {}
    if moved := dict(after.submodules.items() ^ was.items()):
        raise BadInput(
            f"The change adds, removes or moves the submodule {joined(folder, min(moved))}, in a "
            "bot's folder. Submodules are not fetched, so that cannot be tested. Commit its files "
            "in its place, or move it out of the bot's folder."
        )
    if after.unseen:
        raise BadInput(
            f"The files in {folder} are not those that Git would merge: {after.unseen[0]}"
        )


def _unnamed(folder: str, upload: Upload, main: str) -> BadInput:
    hidden = f" Git may not show the edit: {upload.unseen[0]}" if upload.unseen else ""
    return BadInput(
        f"The change adds or edits the bot in {folder}, which the policy does not name. To judge "
        f"it in place of {main}, put `bot: {folder}` in the policy with this change. Or list it "
        "under `versions` or `other_bots` to gate it too, under `opponents` to play against it, "
        f"or under `ungated` to leave it unjudged.{hidden}"
    )


def _approvals(inventory: Inventory, baseline: str | None) -> Iterator[str]:
    """Say why a maintainer must approve. Approvals are stored by this text, so keep its wording."""
    if inventory.source == "change":
        yield "The base has no valid policy, so the change is judged by its own."
    if inventory.source == "base" and inventory.edits_policy:
        yield "It edits the policy, and is judged by the base's."
    before, after = inventory.before, inventory.after
    rivals = (
        it for it in inventory.opponents if before.get(it) != after.get(it) and it != baseline
    )
    for path in *rivals, *inventory.edited_inputs:
        yield f"It edits {path}, and is judged with the base's."


def _warnings(
    inventory: Inventory, folder: str, baseline: str | None, ungated: list[str]
) -> Iterator[str]:
    if baseline not in (None, folder) and inventory.parents.get(folder) == baseline:
        yield f"The new version {folder} is judged against its parent, {baseline}."
    if (upload := inventory.after.get(folder)) and upload.submodules:
        lacking = (joined(folder, name) for name in upload.submodules)
        yield f"Submodules are not fetched, so the bot lacks {some_of(lacking)}."
    if ungated:
        yield f"The edits to {some_of(ungated)} are not judged, as the policy says `ungated`."
    if inventory.borrowed:
        yield f"The base lacks {some_of(inventory.borrowed)}, so the change's own is used."
