"""Fetching our battles. Each step is stored, so a poll that is cut short loses nothing."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from gatekeeper import clock
from gatekeeper.change.workspace import Workspace
from gatekeeper.errors import BadInput
from gatekeeper.games.play import Side
from gatekeeper.releases.battles import Battle, LadderGame, battles_of, save_battles
from gatekeeper.releases.ladder.client import WINDOW, GameDetail, LadderTrouble, Missing
from gatekeeper.releases.ladder.connection import POLLING, Connection, connect

PATIENCE_SECONDS = 2 * 3600
"""A battle that stays open for longer no longer holds up those after it."""
MAX_TROUBLES = 3
MAX_TRIES = 10
"""After this many tries at a game's log and replay, they are given up."""
MAX_LOG = 2_000


def poll(workspace: Workspace, repository: str) -> None:
    """Fetches the new battles. Raises MachineFault if some could not be fetched."""
    with connect(workspace, repository, POLLING) as connection:
        Poll(connection).run()


class Poll:
    def __init__(self, connection: Connection):
        self._connection = connection
        self._client = connection.client
        self._store = connection.workspace.store
        self._battles = {b.id: b for b in battles_of(self._store, connection.repository)}
        self._troubles: list[LadderTrouble] = []

    def run(self) -> None:
        listed = self._list()
        for battle in sorted(self._battles.values(), key=lambda battle: battle.id):
            if battle.state == "open" or (battle.state == "void" and battle.id in listed):
                with self._excused():
                    self._read(self._aged(battle))
        ladder, releases = self._connection.ladder, self._connection.releases
        # The newest first, since a crash must be flagged at once.
        for battle in sorted(self._battles.values(), key=lambda battle: -battle.id):
            if ladder.release_of(battle.submission, releases):
                for place in range(len(battle.games)):
                    with self._excused():
                        self._inspect(self._battles[battle.id], place)
        if self._troubles:
            raise self._troubles[0]

    @contextmanager
    def _excused(self) -> Iterator[None]:
        """Notes trouble with one battle and goes on, so that it does not hide the others."""
        try:
            yield
        except LadderTrouble as trouble:
            self._troubles.append(trouble)
            if len(self._troubles) > MAX_TROUBLES + self._void():
                raise

    def _void(self) -> int:
        return sum(battle.state == "void" for battle in self._battles.values())

    def _save(self, *battles: Battle) -> None:
        changed = [battle for battle in battles if battle != self._battles.get(battle.id)]
        save_battles(self._store, self._connection.repository, changed)
        self._battles |= {battle.id: battle for battle in changed}

    def _list(self) -> set[int]:
        """Stores the listed battles before any is read, as they may leave the list meanwhile."""
        rows, connection = self._client.battles(), self._connection
        battles = []
        for row in rows:
            # The opponent's rating stays as first seen, which is nearest to before the battle.
            battle = self._battles.get(row.id) or Battle(
                id=row.id,
                ranked=row.ranked,
                opponent=row.opponent,
                opponent_rating=row.opponent_elo,
                state="open",
            )
            battles.append(battle.model_copy(update={"over": battle.over or row.over}))
        self._save(*battles)
        ids, newest = {row.id for row in rows}, connection.ladder.newest_battle
        notices = connection.ladder.notices
        if len(rows) >= WINDOW and newest is not None and min(ids) > newest:
            gap = f"a gap, as the server lists only {WINDOW} battles. Any between {newest} and"
            notices = connection.notice("gap", f"{gap} {min(ids)} were missed.")
        connection.change(newest_battle=max([*ids, newest or 0]), notices=notices)
        return ids

    def _aged(self, battle: Battle) -> Battle:
        since = battle.tried_at or clock.now()
        state = "void" if clock.now() - since > PATIENCE_SECONDS else "open"
        self._save(battle := battle.model_copy(update={"tried_at": since, "state": state}))
        return battle

    def _read(self, battle: Battle) -> None:
        detail = self._client.game(battle.id)
        side = detail.side_of(self._connection.ladder.team)
        tried = {game.id: game for game in battle.games if game.inspected or game.troubles}
        games = tuple(
            tried.get(game.id)
            or LadderGame(id=game.id, map=game.map_name or "", score=game.score(side))
            for game in detail.games
        )
        submission = battle.submission or detail.submission(side) or self._player(detail, side)
        self._connection.link(submission)
        finished = battle.over or all(game.score is not None for game in games)
        requested = detail.match.requested_at
        found = {
            "games": games,
            "submission": submission,
            "requested_at": requested and requested.timestamp(),
            "state": "closed" if finished and submission else battle.state,
        }
        self._save(battle.model_copy(update=found))

    def _player(self, detail: GameDetail, side: Side) -> int | None:
        """The submission of ours that a replay names.

        One submission plays all of a battle's games.
        """
        for game in detail.games:
            if game.has_replay:
                with suppress(Missing):
                    replay = self._client.replay(game.id)
                    with suppress(BadInput):
                        label = self._connection.contest.labels(replay)[side]
                        return int(label) if label.isdecimal() else None
        return None

    def _inspect(self, battle: Battle, place: int) -> None:
        """Fetches a game's log and replay.

        If there is no replay, the log and result still count.
        """
        game, workspace = battle.games[place], self._connection.workspace
        ended = game.score is not None or battle.state == "closed"
        if not game.id or not ended or game.inspected:
            return
        found: dict[str, object] = {}
        try:
            with suppress(Missing):
                detail = self._client.game(game.id)
                found["log"] = (detail.match.log or "").strip()[:MAX_LOG]
                replay = self._client.replay(game.id)
                with suppress(BadInput):
                    self._connection.contest.labels(replay)  # This raises if it is not a replay.
                    found["side"] = detail.side_of(self._connection.ladder.team)
                    found["replay"] = workspace.store.blobs.put(replay)
            found["inspected"] = True
        except LadderTrouble:
            found |= {"troubles": game.troubles + 1, "inspected": game.troubles + 1 >= MAX_TRIES}
            raise
        finally:
            games = *battle.games[:place], game.model_copy(update=found), *battle.games[place + 1 :]
            self._save(battle.model_copy(update={"games": games}))
