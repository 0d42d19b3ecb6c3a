"""Ladder results from a file: a row for each battle, or for each map of a battle."""

from pathlib import Path

import numpy as np

from gatekeeper.reading.sheets import Sheet, read_sheet
from gatekeeper.releases.battles import Battle, LadderGame, save_battles
from gatekeeper.releases.release import choose, named
from gatekeeper.releases.trial import History
from gatekeeper.store.store import Store
from gatekeeper.values import Value

REQUIRED = "battle", "release", "opponent_rating", "wins", "losses"
OPTIONAL = "draws", "opponent", "map", "ranked"
SCORES = {"wins": 1.0, "draws": 0.5, "losses": 0.0}
MAX_GAMES = 100
"""The most games in one row or one battle."""
MAX_ROWS = 100_000
MAX_RATING = 10_000
_RANKED = dict.fromkeys(["", "true", "yes", "y", "1", "ranked"], True) | dict.fromkeys(
    ["false", "no", "n", "0", "unranked"], False
)


class Imported(Value):
    added: int
    known: int


def import_battles(store: Store, repository: str, path: Path, replace: bool = False) -> Imported:
    """Stores all of a file's battles or none. `replace` corrects those from an earlier file."""
    history = History.read(store, repository)
    choose(history.releases, None)
    sheet = read_sheet(path, REQUIRED, OPTIONAL)
    # A misnamed column would be ignored, which would change the verdict without a word.
    sheet.refuse_misnamed("draws", r".*draw.*|tie[sd]?|d")
    sheet.refuse_misnamed("ranked", r".*ranked.*|(un|is)?rated")
    stored = {battle.id: battle for battle in history.battles if battle.state == "closed"}
    added = []
    for row, battle in (battles := _joined(sheet, _rows(sheet, history))):
        old = stored.get(battle.id)
        if old and _agree(old, history.credits[old.id], battle):
            continue
        if old and not (replace and old.release):
            advice = "; to correct it, add --replace" if old.release else ""
            problem = f"battle {battle.id} is stored with another release, result or rating"
            raise sheet.error(row, problem + advice)
        added.append(battle)
    save_battles(store, repository, added)
    return Imported(added=len(added), known=len(battles) - len(added))


def _agree(old: Battle, credit: int | None, new: Battle) -> bool:
    """Whether two accounts of a battle agree. A file may round a rating that the server gave."""
    same_terms = (old.opponent_rating, old.ranked) == (new.opponent_rating, new.ranked)
    same_result = (credit, sorted(old.scores)) == (new.release, sorted(new.scores))
    return same_result and (same_terms or not old.release)


def _rows(sheet: Sheet, history: History) -> list[Battle]:
    if len(sheet.places) > MAX_ROWS:
        raise sheet.error(MAX_ROWS, f"the limit is {MAX_ROWS:,} rows; split the file")
    ids, ratings = sheet.counts("battle"), sheet.numbers("opponent_rating")
    sheet.reject(abs(ratings) > MAX_RATING, "opponent_rating", "give it on the Elo scale")
    counts = np.nan_to_num([sheet.counts(column, column in REQUIRED) for column in SCORES])
    total = counts.sum(axis=0)
    sheet.reject((total < 1) | (total > MAX_GAMES), "wins", f"a row has 1 to {MAX_GAMES} games")
    names = sheet.names("release")
    releases = {name: named(history.releases, name) for name in set(names)}
    advice = f"give a release from r1 to {history.releases[-1].name}"
    sheet.reject(np.array([not releases[name] for name in names]), "release", advice)
    ranked = [_RANKED.get(word.lower()) for word in sheet.names("ranked", required=False)]
    sheet.reject(np.array([value is None for value in ranked]), "ranked", "give yes or no")
    opponents, maps = (sheet.names(column, required=False) for column in ("opponent", "map"))
    numbers = {name: release.number for name, release in releases.items() if release}
    return [
        Battle(
            id=ids[row],
            ranked=ranked[row],
            opponent=opponents[row],
            opponent_rating=ratings[row],
            state="closed",
            games=_games(maps[row], counts[:, row].tolist()),
            release=numbers[name],
        )
        for row, name in enumerate(names)
    ]


def _games(map_name: str, counts: list[float]) -> tuple[LadderGame, ...]:
    kinds = (LadderGame(map=map_name, score=score) for score in SCORES.values())
    return tuple(game for game, count in zip(kinds, counts, strict=True) for _ in range(int(count)))


def _joined(sheet: Sheet, rows: list[Battle]) -> list[tuple[int, Battle]]:
    """Each battle, with the first of its rows."""
    battles: dict[int, tuple[int, Battle]] = {}
    for row, part in enumerate(rows):
        first, battle = battles.setdefault(part.id, (row, part))
        if first == row:
            continue
        if part.model_copy(update={"games": battle.games}) != battle:
            raise sheet.error(row, f"battle {part.id} has another release or opponent above")
        if any(game.map == part.games[0].map for game in battle.games):
            raise sheet.error(row, f"battle {part.id} is above too; give it one row for each map")
        if len(battle.games) + len(part.games) > MAX_GAMES:
            raise sheet.error(row, f"battle {part.id} has over {MAX_GAMES} games")
        battles[part.id] = first, battle.model_copy(update={"games": battle.games + part.games})
    return list(battles.values())
