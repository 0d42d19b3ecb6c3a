"""Accounting for every difference in an inventory. It is a pure function whose default refuses.

A difference is judged, or is an input of the rules and needs approval, or has a named exemption.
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
    """The judged bot without the change and with it. Where none is, they are the main bot's."""
    needs_approval: tuple[str, ...]
    warnings: tuple[str, ...]
    ungated: tuple[str, ...]
    """The edited bots that only their place under `ungated` excuses."""


def account(inventory: Inventory, host: Host) -> Account:
    """Raises BadInput."""
    before, after, old, new = inventory.before, inventory.after, inventory.old, inventory.new
    # A bot that is removed cannot ship. A policy that still names it is invalid, and fails.
    edited = [folder for folder in after if after[folder] != before.get(folder)]
    baselines: dict[str, str | None] = {}
    if before.get(old.main) != after.get(new.main):
        baselines[new.main] = old.main if before else None
    if inventory.source == "change" and host.gates_merges and not host.can_approve:
        for folder in (it for it in (*baselines, *edited) if baselines.get(it, it) in before):
            raise _judged_by_its_own_rules(folder)
    ungated = []
    for folder in (it for it in edited if it != new.main):
        if folder == old.main and folder not in new.gated:
            raise _judged_by_its_own_rules(folder)
        if folder in old.gated | new.gated:
            baselines |= _other_bot(inventory, folder)
        elif folder in inventory.exempt:
            _refuse_unseen(folder, before.get(folder), after[folder])
        elif folder in inventory.ungated:
            ungated.append(folder)
        elif not _is_move_or_copy(inventory, after[folder]):
            raise _unnamed(folder, after[folder], new.main)
    if len(baselines) > 1:
        raise BadInput(
            f"The change edits several gated bots: {', '.join(baselines)}. "
            "Give each a change of its own, so that each gets its own verdict."
        )
    folder, baseline = next(iter(baselines.items()), (new.main, old.main))
    if baselines and folder in after:
        _refuse_unseen(folder, before.get(baseline or ""), after[folder])
    return Account(
        judged="no bot" if not baselines else "edited bot" if baseline else "new bot",
        base_folder=baseline or folder,
        folder=folder,
        needs_approval=tuple(_approvals(inventory, baseline if baselines else None)),
        warnings=tuple(_warnings(inventory, folder, ungated)),
        ungated=tuple(ungated),
    )


def _other_bot(inventory: Inventory, folder: str) -> dict[str, str | None]:
    """The folder with its baseline. It is empty for a gated bot under a new name."""
    before, after, old = inventory.before, inventory.after, inventory.old
    if folder in before:
        return {folder: folder}
    if after[folder] in [before.get(it) for it in old.gated]:
        return {}
    # Where one gated bot goes as another comes, that is a new name with an edit.
    retired = [it for it in old.gated - {old.main} if it in before and it not in after]
    return {folder: retired[0] if len(retired) == 1 else None}


def _is_move_or_copy(inventory: Inventory, upload: Upload) -> bool:
    """Only a gated bot may be copied, since it has been judged or is being judged now."""
    before, after = inventory.before, inventory.after
    originals = [before[it] for it in before if it in inventory.old.gated or it not in after]
    return upload in [*originals, *map(after.get, inventory.new.gated)]


def _refuse_unseen(folder: str, before: Upload | None, after: Upload) -> None:
    """Otherwise the bot that is built would not be the one that the author uploads."""
    was = before.submodules if before else {}
    if moved := dict(after.submodules.items() ^ was.items()):
        raise BadInput(
            f"The change adds, removes or moves the submodule {joined(folder, min(moved))}, in a "
            "bot's folder. Submodules are not fetched, so that cannot be tested. Commit its files "
            "in its place, or move it out of the bot's folder."
        )
    if after.unseen:
        raise BadInput(f"An upload from {folder} is not what would land: {after.unseen[0]}")


def _unnamed(folder: str, upload: Upload, main: str) -> BadInput:
    hidden = f" Git may not show the edit: {upload.unseen[0]}" if upload.unseen else ""
    return BadInput(
        f"The change adds or edits the bot in {folder}, which the policy does not name. To judge "
        f"it in place of {main}, put `bot: {folder}` in the policy with this change. Or list it "
        f"under `other_bots` to gate it too, `opponents` if it spars, or `ungated`.{hidden}"
    )


def _judged_by_its_own_rules(folder: str) -> BadInput:
    return BadInput(
        f"The change edits the bot in {folder}, and its own policy would decide how that is "
        "judged, or whether. Merge the policy in a pull request of its own first."
    )


def _approvals(inventory: Inventory, baseline: str | None) -> Iterator[str]:
    """An approval is stored with these very words, and covers no others."""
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


def _warnings(inventory: Inventory, folder: str, ungated: list[str]) -> Iterator[str]:
    if (upload := inventory.after.get(folder)) and upload.submodules:
        lacking = (joined(folder, name) for name in upload.submodules)
        yield f"Submodules are not fetched, so the bot lacks {some_of(lacking)}."
    if ungated:
        yield f"The edits to {some_of(ungated)} are not judged, as the policy says `ungated`."
    if inventory.borrowed:
        yield f"The base lacks {some_of(inventory.borrowed)}, so the change's own is used."
