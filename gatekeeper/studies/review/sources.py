"""Where a review's games come from: a stored run, a release's ladder games, or replay files."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from gatekeeper.change.workspace import Workspace
from gatekeeper.check import history, listing
from gatekeeper.check.listing import Arm, ListedGame
from gatekeeper.errors import BadInput
from gatekeeper.games.play import SIDES, Side
from gatekeeper.gates import sprt, unseen
from gatekeeper.gates.census import stages as census
from gatekeeper.reading.replay_files import read_replay, replay_files
from gatekeeper.releases.release import choose
from gatekeeper.releases.trial import History
from gatekeeper.studies.review.outings import Seat
from gatekeeper.wording import counted, unknown

ARMS = ("candidate", "baseline")
CONTESTED = (census.SCREEN, census.NAME, sprt.NAME, unseen.NAME)
"""The stages whose games are neither staged nor played with the change switched off."""
MAX_REPLAYS = 10_000


@dataclass(frozen=True)
class Source:
    name: str
    seats: Sequence[Seat]
    ref: str | None = None
    """A commit that holds the fixes merged before these games."""
    notes: Sequence[str] = ()
    unread: Sequence[str] = ()
    run: int | None = None


def of_run(workspace: Workspace, number: int, arm: str | None) -> Source:
    store, arm = workspace.store, (arm or ARMS[0]).lower()
    if arm not in ARMS:
        raise BadInput(f"--bot: {unknown('arm', arm, ARMS)}")
    run = history.get(store, number)
    if not run.report:
        raise BadInput(f"Run {number} is {run.state}. To finish it: {run.plan.request.command}")
    games = (
        it
        for it in listing.load(store.blobs, run.report.listing).games
        if it.stage in CONTESTED and not it.short
    )
    seats = [_seat(number, game, arm) for game in games if getattr(game, arm)]
    kept = [seat for seat in seats if seat.replay in store.blobs]
    missing = "Some of its games are no longer stored."
    if not kept:
        why = missing if seats else "It played no whole game of a census. Try --play."
        raise BadInput(f"Run {number} has no games of its {arm} to review. {why}")
    notes = [missing] if len(kept) < len(seats) else []
    name = f"the {arm} of run {number}"
    return Source(name, kept, run.plan.request.base_commit, notes, run=number)


def _seat(run: int, game: ListedGame, arm: str) -> Seat:
    played: Arm = getattr(game, arm)
    fault = min((it.round for it in played.faults if it.side == game.side), default=None)
    return Seat(
        game=f"{game.map}, seed {game.seed}",
        replay=played.replay,
        side=game.side,
        cluster=f"{game.map_text} {game.seed}",
        faulted=fault is not None,
        fault_round=fault,
        seat=game.seat,
        number=game.number,
        name=f"{run}/{game.number}" + " --baseline" * (arm == "baseline"),
    )


def of_release(workspace: Workspace, repository: str, name: str) -> Source:
    known = History.read(workspace.store, repository)
    release = choose(known.releases, name)
    ranked = [battle for battle in known.of(release, known.battles) if battle.ranked]
    games = [(battle, game) for battle in ranked for game in battle.games if game.score is not None]
    seats = [
        Seat(
            game=f"game {game.id} on {game.map}, against {battle.opponent}",
            replay=game.replay,
            side=game.side,
            cluster=str(battle.id),
            faulted=bool(game.log),
        )
        for battle, game in games
        if game.replay and game.side and game.replay in workspace.store.blobs
    ]
    if not seats:
        raise BadInput(
            f"No replay of a ranked game of {release.name} is stored. They come with "
            "`gatekeeper trial status`, never with an import, and `gatekeeper gc` removes those "
            "of old releases. Or review a folder of replays."
        )
    lacking = len(games) - len(seats)
    notes = [f"Left out for want of a replay: {counted(lacking, 'game')}."] * bool(lacking)
    return Source(f"the ranked games of {release.name}", seats, release.commit, notes)


def of_files(workspace: Workspace, paths: Sequence[Path], bot: str | None) -> Source:
    """Our games in some replay files. A replay that is there twice counts once."""
    if workspace.game.players > len(SIDES):
        raise BadInput(
            "With more than two players, a replay does not say which seat is yours. "
            "Review a run, or use --play."
        )
    files = [file for path in paths for file in replay_files(path)]
    if len(files) > MAX_REPLAYS:
        raise BadInput(f"That is {len(files):,} replays, over the limit of {MAX_REPLAYS:,}.")
    found: dict[str, tuple[Path, Mapping[Side, str]]] = {}
    contest, unread = workspace.game.contest, []
    for file in files:
        try:
            contents = read_replay(file)
            labels = contest.labels(contents) if contest else {side: side for side in SIDES}
        except BadInput as error:
            unread.append(f"{file}: {error}")
        else:
            found.setdefault(workspace.store.blobs.put(contents), (file, labels))
    if not found:
        raise BadInput(f"No replay can be read. {unread[0]}")
    names = Counter(name for _, labels in found.values() for name in set(labels.values()))
    ours = _our_name(names, len(found), bot)
    seats = [
        Seat(str(file), replay, side, cluster=replay)
        for replay, (file, labels) in found.items()
        for side in SIDES
        if ours == (labels[side] if ours in names else side)
    ]
    others = len(found) - len({seat.replay for seat in seats})
    notes = [f"Left out, as {ours} is not in them: {counted(others, 'replay')}."] * bool(others)
    copies = len(files) - len(unread) - len(found)
    notes += [f"Left out as copies: {counted(copies, 'replay')}."] * bool(copies)
    where = f"{paths[0]} and {len(paths) - 1} more" if paths[1:] else paths[0]
    whose = ours if ours in names else f"side {ours}"
    return Source(f"{whose} in {where}", seats, notes=notes, unread=unread)


def _our_name(names: Counter[str], replays: int, asked: str | None) -> str:
    """Our bot's name in the replays, or else our side."""
    if asked and asked in names:
        return asked
    if asked and asked.upper() in SIDES:
        return asked.upper()
    everywhere = [name for name, count in names.items() if name and count == replays]
    if not asked and len(everywhere) == 1:
        return everywhere[0]
    common = [name for name, _ in names.most_common(8) if name]
    if asked:
        raise BadInput(f"--bot: {unknown('bot', asked, [*common, *SIDES])}")
    raise BadInput(f"Say which bot is yours with --bot: {', '.join(common)}, or side A or B.")
