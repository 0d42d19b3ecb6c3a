"""Dividing a change with several registrations into its parts and one claim about the whole.

Each part is compared with the bot that lacks only that part. So a feature must still help beside
the others, and cannot pass on another's gain.
"""

from collections.abc import Iterator, Mapping

from gatekeeper.arena.pinned import Bot, Pinner
from gatekeeper.errors import BadInput
from gatekeeper.games.jobs import Broken
from gatekeeper.gates.parts import Part
from gatekeeper.gates.registration import GAINS, Positions, Registration
from gatekeeper.wording import listed


def divide(
    pinner: Pinner,
    claims: Mapping[str, Registration],
    baseline: Bot | Broken,
    candidate: Bot | Broken,
) -> tuple[Registration, tuple[Part, ...]]:
    """Return the claim about the whole, and the parts. Raises BadInput if the claims clash."""
    edits = {name: it for name, it in claims.items() if it.kind != "refactor"}
    if not edits:
        return Registration(kind="refactor"), ()
    _refuse_clashes(claims, edits)

    def is_off(claim: Registration) -> bool:
        off = pinner.switched(candidate, claim.switched("off"))
        return isinstance(off, Bot) and isinstance(candidate, Bot) and off.code == candidate.code

    dormant = {name for name, it in edits.items() if it.switch and is_off(it)}
    # The whole is what would ship. If nothing would, it is everything switched on.
    within = {name: it for name, it in edits.items() if name not in dormant} or edits
    whole = _whole([*within.values()])
    together = pinner.switched(candidate, whole.switched("on"))
    all_off = {key: at for it in edits.values() for key, at in it.switched("off").items()}

    def part(name: str, claim: Registration) -> Part:
        without, having = baseline, pinner.switched(candidate, all_off)
        if claim.switch:
            without = pinner.switched(together, claim.switched("off"))
            having = pinner.switched(together, claim.switched("on"))
        return Part(
            name=name,
            claim=claim,
            without=without,
            having=having,
            dormant=name in dormant,
            in_whole=name in within,
        )

    return whole, tuple(part(name, claim) for name, claim in edits.items())


def caveats(parts: tuple[Part, ...]) -> Iterator[str]:
    if (bare := [it.name for it in parts if not it.claim.switch])[1:]:
        yield f"{listed(bare)} have no switches, so each claim is tested on their edits together."
    for it in parts:
        if not it.in_whole:
            yield f"{it.name} is committed off, so it does not ship and is judged only on its own."


def _whole(claims: list[Registration]) -> Registration:
    """Join the claims. The result has switches only if they turn the whole change off."""
    leading = max(claims, key=lambda it: (it.kind in GAINS, bool(it.target)))
    switch = {name: at for it in claims for name, at in it.switch.items()}
    return leading.model_copy(
        update={"pattern": None, "switch": switch if all(it.switch for it in claims) else {}}
    )


def _refuse_clashes(claims: Mapping[str, Registration], edits: Mapping[str, Registration]) -> None:
    bare = [name for name, it in edits.items() if not it.switch]
    if bare and (refactors := [name for name in claims if name not in edits]):
        raise BadInput(
            f"The refactor {refactors[0]} must leave every game as it is, and {bare[0]} has no "
            "switch to turn it off for that proof. Give it one, or make it a change of its own."
        )
    seen: dict[str, tuple[str, Positions]] = {}
    for name, claim in edits.items():
        for switch, positions in claim.switch.items():
            first, known = seen.setdefault(switch, (name, positions))
            if (known.off, known.on) != (positions.off, positions.on):
                raise BadInput(
                    f"The registrations {first} and {name} give {switch} different values. "
                    "Make them agree, or keep one."
                )
