"""What a gate is, and what it is given.

A gate is its own section of the policy. So one class holds its keys, their validation, its
sentences, its cost, the situations in which it is owed, and the steps that judge a change.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import partial
from typing import ClassVar, Literal, NamedTuple, Protocol, Self, TypeVar

from pydantic import TypeAdapter
from pydantic_core import to_json

from gatekeeper.arena.arena import Arena
from gatekeeper.arena.pinned import Bot, PinnedMap, PinnedRelease, Pinner, Setting
from gatekeeper.arena.results import GateResult
from gatekeeper.arena.schedules import Seeds, fixed_seeds, seeded
from gatekeeper.arena.twins import Block, Slot
from gatekeeper.errors import MachineFault
from gatekeeper.games.jobs import Broken, Match
from gatekeeper.games.maps import ClassRules
from gatekeeper.games.protocol import Game
from gatekeeper.games.safety import Safety
from gatekeeper.gates.registration import Registration
from gatekeeper.jobs.steps import Steps
from gatekeeper.reading.document import Problems
from gatekeeper.reading.fields import MapSet
from gatekeeper.values import digest

Batches = Sequence[Sequence[Match]]
"""The games that a gate may play. It may reach its verdict after any batch."""


class Kind(Enum):
    """The kinds of change. The kind decides which gates are owed."""

    UNTOUCHED = auto()
    """Every bot's upload is the same or is exempt by name, and no switch is registered."""
    SAME_ARTIFACT = auto()
    REFACTOR = auto()
    DORMANT = auto()
    """A feature that stays switched off, and so only has to move its target."""
    FEATURE = auto()
    FIX = auto()
    UNREGISTERED = auto()
    """The policy asks for a registration, and the change has none."""
    NEW_BOT = auto()
    NO_BASELINE = auto()
    RELEASE = auto()
    """A whole bot, judged against the last release whatever has changed."""


SAME_GAMES = Kind.UNTOUCHED, Kind.SAME_ARTIFACT, Kind.REFACTOR
"""The kinds that must play as the baseline does."""
COMPARED = Kind.DORMANT, Kind.FEATURE, Kind.FIX, Kind.UNREGISTERED, Kind.RELEASE
"""The kinds whose results are compared with the baseline's."""
ON_ITS_OWN = Kind.NEW_BOT, Kind.RELEASE
"""The kinds for which the whole bot is judged, and not only an edit."""


@dataclass(frozen=True)
class Situation:
    kind: Kind
    claim: Registration
    ships: bool
    """Whether the artifact that would ship differs from the baseline's."""
    edits_code: bool
    """Whether the sources differ in more than their comments."""
    other_claims: Sequence[Registration] = ()
    """The claims of the change's parts. The whole change must move their targets too."""
    one_of: int = 1
    """The number of parts that are judged side by side, if this is one of them."""


@dataclass(frozen=True)
class Builds:
    """A change's artifacts. Without a switch the last three are equal. An unbuilt one is empty."""

    baseline: str = ""
    committed: str = ""
    off: str = ""
    on: str = ""


@dataclass(frozen=True)
class Draw:
    """An attempt's fresh seeds."""

    number: int
    candidate: str
    """The artifact whose games decide. It is an earlier one if only comments have changed."""
    seeds: Seeds
    extensions: int = 0
    """How often the author has asked for more games."""
    evidence: Mapping[str, str] = field(default_factory=dict)
    """For each gate, the blob that holds what the attempt has played before."""
    held: bool = False
    """Whether these seeds must not be played yet, as for a draft pull request."""


class _InContext(Protocol):
    @property
    def context(self) -> str: ...


Played = TypeVar("Played", bound=_InContext)


@dataclass(frozen=True)
class Case:
    """One change, built and ready to be judged."""

    situation: Situation
    setting: Setting
    folder: str
    baseline: Bot | Broken
    candidate: Bot | Broken
    releases: Sequence[PinnedRelease]
    builds: Builds
    arena: Arena
    pinner: Pinner
    drawn: Draw | None = None

    @property
    def draw(self) -> Draw:
        assert self.drawn, "only a gate that spends an attempt is given fresh seeds"
        return self.drawn

    @property
    def safety(self) -> Safety:
        assert self.pinner.game.safety, "a policy that needs it is refused when it is pinned"
        return self.pinner.game.safety

    @property
    def shipping_arena(self) -> Arena:
        """The arena of the safety gates, which judge the artifact that would ship."""
        return replace(self.arena, candidates=frozenset([self.builds.committed]))

    @property
    def context(self) -> str:
        """A hash that is equal for two runs of an attempt if they would play the same games."""
        arena, maps = self.arena, [it.text for it in self.setting.maps]
        return digest(arena.rules, self.draw.candidate, sorted(arena.opponents.items()), maps)[:16]

    def blocks(self, slots: Sequence[Slot], fresh_for: str | None = None) -> list[Block]:
        """Give the slots fixed seeds, or the attempt's seeds for the gate named by `fresh_for`."""
        seeds = partial(self.draw.seeds, fresh_for) if fresh_for else fixed_seeds
        return seeded(slots, self.arena.opponents, seeds)

    def earlier_evidence(self, gate: str, kind: type[list[Played]]) -> list[Played]:
        """Load what the attempt played on earlier bases, which a gate counts before any new game.

        The latest games are left out if they were played in this same context, since the gate will
        ask for them again.
        """
        blob, blobs = self.draw.evidence.get(gate), self.pinner.blobs
        found = TypeAdapter(kind).validate_json(blobs.get(blob)) if blob and blob in blobs else []
        while found and found[-1].context == self.context:
            found.pop()
        return found

    def with_evidence(self, result: GateResult, played: Sequence[object]) -> GateResult:
        """Store what was played as the result's evidence.

        Raises MachineFault if earlier evidence is lost and these games have not recreated it.
        """
        blobs = self.pinner.blobs
        evidence, earlier = blobs.put(to_json(played)), self.draw.evidence.get(result.name)
        if earlier and earlier not in blobs:
            raise MachineFault(
                "the games that this attempt played earlier are lost from the store. Run "
                "`gatekeeper restore`, or edit the bot's code to start the next attempt"
            )
        return result.model_copy(update={"evidence": evidence})


@dataclass(frozen=True)
class Assumptions:
    """What `policy explain` supposes of the changes that it simulates."""

    elos: Sequence[float]
    claim: Registration
    scores: Mapping[str, tuple[float, float]]
    """The baseline's score on each side, against each opponent for which it is known."""


class Odds(NamedTuple):
    """How a gate treats a change of one strength, on average."""

    passes: float = 1
    goes_on: float = 1
    """The chance that later gates are still played."""
    games: float = 0


class Edit(NamedTuple):
    """One thing that an edit to a policy does."""

    effect: Literal["Loosened", "Tightened", "Changed"]
    text: str

    @classmethod
    def of(cls, looser: bool | None, text: str) -> "Edit":
        return cls("Changed" if looser is None else "Loosened" if looser else "Tightened", text)

    def __str__(self) -> str:
        return f"{self.effect}: {self.text}"


def list_edits(
    what: str, before: Collection[str], after: Collection[str], longer_is_looser: bool | None
) -> Iterator[Edit]:
    if gained := [name for name in after if name not in before]:
        yield Edit.of(longer_is_looser, f"{what} gain {', '.join(gained)}.")
    if lost := [name for name in before if name not in after]:
        yield Edit.of(not longer_is_looser, f"{what} lose {', '.join(lost)}.")


class Gate:
    """A gate must define `run`. The other defaults suit a safety gate that plays no game."""

    name: ClassVar[str]
    """Its key in the policy. Seeds, checks and stored reports hold it too."""
    rank: ClassVar[int] = 50
    """Gates run from the lowest rank to the highest, so that cheap ones can spare costly ones.

    Gates that spend an attempt come after all others.
    """
    compares: ClassVar[bool] = False
    """Whether it compares the candidate with the baseline. A safety gate does not."""
    spends_attempt: ClassVar[bool] = False
    needs_safety: ClassVar[bool] = False
    """Whether only a game that has a `Safety` can run it."""
    looser_when_higher: ClassVar[Mapping[str, bool | None]] = {}
    """For each key, whether a higher value is looser. None marks a key that `edits` compares.

    An edit to any other key is reported only as a change.
    """

    def applies(self, situation: Situation) -> bool:
        return situation.ships

    def run(self, case: Case) -> Steps[GateResult] | GateResult:
        raise NotImplementedError

    def rehearse(self, case: Case) -> Steps[GateResult] | None:
        """Play cheap games that can stop a change before any gate's main games.

        They spend no attempt unless their result keeps evidence, and such a result ends the run.
        """
        return None

    def batches(self, case: Case) -> Batches:
        """List the games of `run`, to estimate its time. An unbuilt bot is named by its source."""
        return ()

    def rehearsal_batches(self, case: Case) -> Batches:
        return ()

    @property
    def map_sets(self) -> Mapping[str, tuple[MapSet, ...]]:
        """The maps that it names, by key."""
        return {}

    def pin(
        self, pinner: Pinner, maps: Mapping[str, tuple[PinnedMap, ...]], classes: ClassRules
    ) -> Mapping[str, object]:
        """Return the gate's fields of the terms, given its pinned `map_sets`."""
        return maps

    def problems(self, setting: Setting, game: Game) -> Problems:
        """Find unknown names and rules that can never pass, each with its place in the section."""
        yield from ()

    def sentences(self, setting: Setting) -> Iterator[str]:
        yield from ()

    def most_games(self, setting: Setting) -> int:
        """Count the games that it plays if it does not stop early and none is stored."""
        return 0

    def odds(self, setting: Setting, assumed: Assumptions) -> list[Odds]:
        return [Odds()] * len(assumed.elos)

    def edits(self, old: Self, before: Setting, after: Setting) -> Iterator[Edit]:
        """List differences from an older section that `looser_when_higher` cannot express."""
        yield from ()
