"""`gatekeeper play`."""

import secrets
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
    bot_b: Annotated[str, typer.Argument(help=BOT_HELP)],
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
    from gatekeeper.arena.building import GameSummary, build_all, play_all
    from gatekeeper.change.names import find_map, usable_bot
    from gatekeeper.change.workspace import Checkout, Workspace
    from gatekeeper.cli.progress import ProgressBar
    from gatekeeper.games.jobs import Match
    from gatekeeper.jobs.loop import Loop

    if context.args and not seed:
        raise BadInput(f"Unexpected argument '{context.args[0]}'. Seeds follow --seed.")
    seeds = sorted({_seed(text) for text in [*(seed or []), *context.args]}) or [
        secrets.randbits(32)
    ]
    workspace = Workspace.open()
    game, blobs = workspace.game, workspace.store.blobs
    if stress and not game.safety:
        raise BadInput("This game has no worst input to give. Leave --stress out.")
    if (until or fast_clock > 1) and not game.safety:
        raise BadInput("Gatekeeper does not run this game's rounds or its clock.")
    with Checkout(workspace) as here:
        game_map, bots = find_map(here, map), [usable_bot(here, bot_a), usable_bot(here, bot_b)]
    if replays:
        replays.mkdir(parents=True, exist_ok=True)
    with workspace.local_executor(jobs) as executor, ProgressBar() as progress:
        a, b = Loop(executor, progress.show).run(build_all(game, bots))
        text = blobs.put(game_map.text.encode())
        match = Match(map=text, a=a, b=b, seed=0, stressed=stress, until=until, clock=fast_clock)
        matches = [match.model_copy(update={"seed": number}) for number in seeds]
        records = Loop(executor, progress.show, reuse=False).run(
            play_all(game, matches, (bot_a, bot_b))
        )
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
    outcome = "stopped" if game.rounds == until else outcome
    lines = [f"seed {game.seed}: {outcome} after {counted(game.rounds, 'round')}"]
    for side, team in game.teams.items():
        usage = f"at most {team.max_points / 1e6:.1f}M points a turn"
        usage += f" and {team.max_memory / 2**20:.1f} MiB"
        kpis = ", ".join(f"{name} {n:.4g}" for name, n in team.kpis.items() if n is not None)
        # A game without units reports no turns.
        lines.append(f"  {side}: {usage if unit else kpis}")
        for fault in team.faults[:SHOWN_FAULTS]:
            whose = f", {unit} {fault.unit}" if unit else ""
            lines.append(f"     {fault.kind} in round {fault.round}{whose}: {fault.detail}")
            lines += [f"       {line}" for line in fault.stderr.splitlines()[-5:]]
        if more := len(team.faults[SHOWN_FAULTS:]):
            lines.append(f"     and {more} more faults; see --json")
    return [printable(line) for line in lines] + (
        [f"  replay: {game.replay}"] if game.replay else []
    )
