"""`gatekeeper play`."""

import secrets
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from gatekeeper.cli.output import FastClockOption, JobsOption, JsonOption, print_json
from gatekeeper.errors import BadInput

if TYPE_CHECKING:
    from gatekeeper.arena.building import GameSummary

BOT_HELP = "FOLDER[@REF], run:N or run:N:baseline, and any ,SWITCH=VALUE."
SHOWN_FAULTS = 3


def play(
    context: typer.Context,
    map: Annotated[str, typer.Argument(help="A file, a bundled map, or FAMILY-SEED.")],
    bot_a: Annotated[str, typer.Argument(help=BOT_HELP)],
    bot_b: Annotated[str, typer.Argument(help="The same. Name one bot for each further seat too.")],
    seed: Annotated[
        list[str] | None, typer.Option(metavar="N...", help="A game each.", show_default="random")
    ] = None,
    replays: Annotated[Path | None, typer.Option(metavar="DIR", help="Save replays here.")] = None,
    stress: Annotated[
        Literal["A", "B"] | None,
        typer.Option(help="Give this side the worst input, as the cpu gate does."),
    ] = None,
    until: Annotated[
        int | None, typer.Option(min=1, max=499, metavar="N", help="Stop after so many rounds.")
    ] = None,
    fast_clock: FastClockOption = 1,
    jobs: JobsOption = None,
    json: JsonOption = False,
) -> None:
    """Play games, or reproduce one from a report."""
    from gatekeeper.arena.arena import Arena
    from gatekeeper.arena.building import GameSummary, build_all, play_all
    from gatekeeper.change.names import find_map, usable_bot
    from gatekeeper.change.workspace import Checkout, Workspace
    from gatekeeper.cli.progress import ProgressBar
    from gatekeeper.games.jobs import Match, Seating
    from gatekeeper.games.kpis import KpiRequest
    from gatekeeper.jobs.loop import Loop
    from gatekeeper.jobs.steps import JobFailed

    workspace = Workspace.open()
    game, blobs = workspace.game, workspace.store.blobs
    names, seeds = _bots_and_seeds([bot_a, bot_b, *context.args], seed or [], game.players)
    if stress and not game.safety:
        raise BadInput("This game has no worst input to give. Leave --stress out.")
    if (until or fast_clock > 1) and not game.safety:
        raise BadInput("Gatekeeper does not run this game's rounds or its clock.")
    with Checkout(workspace) as here:
        game_map, bots = find_map(here, map), [usable_bot(here, name) for name in names]
    if replays:
        replays.mkdir(parents=True, exist_ok=True)
    with workspace.local_executor(jobs) as executor, ProgressBar() as progress:
        a, b, *others = Loop(executor, progress.show).run(build_all(game, bots))
        text = blobs.put(game_map.text.encode())
        match = Match(map=text, a=a, b=b, seed=0, stressed=stress, until=until, clock=fast_clock)
        seating = Seating(seats=match.seats, others=others) if others else None
        matches = [match.model_copy(update={"seed": it, "seating": seating}) for it in seeds]
        try:
            loop = Loop(executor, progress.show, reuse=False)
            records = loop.run(play_all(game, matches, (bot_a, bot_b)))
        except JobFailed as failure:
            named = {text: map, **dict(zip([a, b, *others], names, strict=True))}
            raise replace(Arena.of(game, KpiRequest()), names=named).failed(failure) from failure
    games = []
    for number, record in zip(seeds, records, strict=True):
        # With the hash in its name, a replay never overwrites that of another game.
        path = replays and replays / f"{game_map.name}-{number}-{record.replay[:8]}.replay"
        if path:
            path.write_bytes(blobs.get(record.replay))
        games.append(GameSummary.of(number, record, str(path) if path else None))
    if json:
        print_json(games)
    else:
        print("\n".join(line for summary in games for line in _lines(summary, game.unit, until)))


def _bots_and_seeds(
    words: list[str], typed: list[str], players: int
) -> tuple[list[str], list[int]]:
    """The words after the last bot are further seeds, as in `--seed 1 2 3`."""
    bots, more = words[:players], words[players:]
    if len(bots) < players:
        raise BadInput(f"This game has {players} players. Name a bot for each seat, in order.")
    if more and not typed:
        raise BadInput(
            f"Unexpected argument '{more[0]}'. This game has {players} players, "
            "and seeds follow --seed."
        )
    return bots, sorted({_seed(text) for text in [*typed, *more]}) or [secrets.randbits(32)]


def _seed(text: str) -> int:
    try:
        number = int(text, 16 if text.lower().startswith("0x") else 10)
    except ValueError:
        number = -1
    if not 0 <= number < 2**64:
        raise BadInput(f"'{text}' is not a seed. Give a whole number from 0 to 2^64 - 1.")
    return number


def _lines(game: "GameSummary", unit: str, until: int | None) -> list[str]:
    from gatekeeper.report.templating import printable
    from gatekeeper.wording import counted

    outcome = f"{game.winner} wins" if game.winner else "a draw"
    if firsts := [str(number) for number, seat in enumerate(game.seats) if seat.rank == 1]:
        outcome = f"seats {', '.join(firsts)} tie" if firsts[1:] else f"seat {firsts[0]} wins"
    outcome = "stopped" if game.rounds == until else outcome
    lines = [f"seed {game.seed}: {outcome} after {counted(game.rounds, 'round')}"]
    lines += _seats(game) if game.seats else _teams(game, unit)
    return [*map(printable, lines), *[f"  replay: {game.replay}"] * bool(game.replay)]


def _teams(game: "GameSummary", unit: str) -> Iterator[str]:
    for side, team in game.teams.items():
        usage = f"at most {team.max_points / 1e6:.1f}M points a turn"
        usage += f" and {team.max_memory / 2**20:.1f} MiB"
        # A game without units reports no turns.
        yield f"  {side}: {usage if unit else _kpis(team.kpis)}"
        for fault in team.faults[:SHOWN_FAULTS]:
            whose = f", {unit} {fault.unit}" if unit else ""
            yield f"     {fault.kind} in round {fault.round}{whose}: {fault.detail}".rstrip(": ")
            yield from (f"       {line}" for line in fault.stderr.splitlines()[-5:])
        yield from _more_faults(len(team.faults))


def _seats(game: "GameSummary") -> Iterator[str]:
    for number, seat in enumerate(game.seats):
        yield f"  seat {number}: rank {seat.rank}, {_kpis(seat.kpis)}"
        for fault in seat.faults[:SHOWN_FAULTS]:
            yield f"     {fault.kind} in round {fault.round}: {fault.detail}".rstrip(": ")
        yield from _more_faults(len(seat.faults))


def _kpis(kpis: dict[str, float | None]) -> str:
    return ", ".join(f"{name} {value:.4g}" for name, value in kpis.items() if value is not None)


def _more_faults(faults: int) -> Iterator[str]:
    if faults > SHOWN_FAULTS:
        yield f"     and {faults - SHOWN_FAULTS} more faults; see --json"
