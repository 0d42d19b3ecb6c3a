"""The server's answers. Only the fields that are named here are kept."""

from datetime import datetime

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat
from pydantic.alias_generators import to_camel

from gatekeeper.games.play import Side

ACTIVE, IDLE, PROCESSING = "active", "idle", "processing"


class Payload(BaseModel):
    model_config = ConfigDict(frozen=True, alias_generator=to_camel)


class Team(Payload):
    id: int


class Me(Payload):
    team: Team


class ListedSubmission(Payload):
    id: int
    version: int
    status: str


class Series(Payload):
    id: int
    """That of its first game."""
    ranked: bool
    opponent: str
    opponent_elo: FiniteFloat | None = None
    results: list[str]
    outcome: str

    @property
    def over(self) -> bool:
        return self.outcome in ("win", "loss", "draw") and "pending" not in self.results


class SeriesGame(Payload):
    id: int
    status: str
    winner: str | None = None
    has_replay: bool = False
    map_name: str | None = None

    def score(self, side: Side) -> float | None:
        """None for a game that has not been played to its end, whatever its status is called."""
        if self.status == "draw":
            return 0.5
        if self.status == "completed" and self.winner:
            return float(self.winner.upper() == side)
        return None


class Match(Payload):
    team_a_id: int
    requested_at: datetime | None = None
    log: str | None = None
    submission_a_id: int | None = None
    submission_b_id: int | None = None
    """The server has stopped sending these two, and may start again."""


class GameDetail(Payload):
    match: Match
    games: list[SeriesGame] = Field(min_length=1)

    def side_of(self, team: int | None) -> Side:
        return "A" if self.match.team_a_id == team else "B"

    def submission(self, side: Side) -> int | None:
        return self.match.submission_a_id if side == "A" else self.match.submission_b_id
