"""One round of a game, for the terminal."""

from collections.abc import Iterator

from gatekeeper.games.watching import Act, Unit
from gatekeeper.report.templating import printable
from gatekeeper.report.terminal import columns, wrapped
from gatekeeper.report.watching import Reel, Scene
from gatekeeper.wording import counted

LATEST = 5
"""Only this many of the deaths, and of the faults, from earlier rounds are listed."""


def render(reel: Reel, scene: Scene, title: str) -> str:
    return printable("\n\n".join(filter(None, _blocks(reel, scene, title))))


def as_json(reel: Reel, scene: Scene) -> dict[str, object]:
    """The scene, with its units and its food under the names that the game gives them."""
    words = {"units": f"{reel.game.unit}s", "food": f"{reel.viewer.food}s"}
    return {words.get(name, name): value for name, value in scene}


def _blocks(reel: Reel, scene: Scene, title: str) -> Iterator[str]:
    word, marked = reel.game.unit, scene.marked
    when = "The end" if scene.round == scene.rounds else f"The start of round {scene.round}"
    outcome = f"{scene.winner} wins" if scene.winner else "It is a draw"
    outcome = "It was stopped" if scene.stopped else outcome
    lead = f"{when}. {outcome} after {counted(scene.rounds, 'round')}."
    yield "\n".join(map(wrapped, filter(None, [title, lead])))
    yield reel.recording.drawing(scene.round, marked.id if marked else None)
    if scene.units:
        heading = [word.capitalize(), "Length", "Points", "Head", "Last moves", "Now"]
        yield columns([heading, *(_row(it, scene.round) for it in scene.units)], len(heading))
    if not reel.turns:
        yield "A replay holds no points. Name a run's game as RUN/GAME to be sure of them."
    yield "\n".join(
        f"{word} {unit.id}: {line}"
        for unit in scene.units
        for act in unit.turns[-1:]
        if act.round == scene.round and unit != marked
        for line in act.log
    )
    deaths = [
        (it.round, f"{word} {_name(it.id, it.team, it.role)} dies at {it.tile} {it.cause}")
        for it in scene.deaths
    ]
    faults = [
        (it.round, f"{word} {_name(it.unit, it.side)}, {it.kind}: {it.detail}".rstrip(": "))
        for it in scene.faults
    ]
    yield _events("Deaths", deaths, scene.round)
    yield _events("Faults", faults, scene.round)
    if marked:
        yield "\n".join(_story(word, marked, scene))


def _name(id: int, team: str, role: str = "") -> str:
    return f"{id} ({team}'s {role})" if role else f"{id} ({team})"


def _points(act: Act | None) -> str:
    return "-" if not act or act.points is None else f"{act.points:,}"


def _row(unit: Unit, round_: int) -> list[str]:
    now = next((act for act in unit.turns if act.round == round_), None)
    before = ", ".join(act.action for act in unit.turns if act.round < round_)
    name, head = _name(unit.id, unit.team, unit.role), str(unit.body[0])
    return [name, str(len(unit.body)), _points(now), head, before, now.action if now else "-"]


def _events(title: str, events: list[tuple[int, str]], round_: int) -> str:
    earlier = sum(when < round_ for when, _ in events)
    hidden = max(0, earlier - LATEST)
    more = f", after {hidden:,} more that --json lists" if hidden else ""
    lines = [wrapped(text, f"  round {when}: ") for when, text in events[hidden:]]
    return "\n".join([f"{title}{more}", *lines]) if lines else ""


def _story(word: str, unit: Unit, scene: Scene) -> Iterator[str]:
    death = unit.death
    fate = f"dies in round {death.round} {death.cause}" if death else "lives to the end"
    yield wrapped(f"{word.capitalize()} {_name(unit.id, unit.team, unit.role)} {fate}.")
    for act in unit.turns:
        cost = "" if act.points is None else f", {_points(act)} points"
        yield f"  round {act.round}: {act.action}{cost}"
        yield from (f"    {line}" for line in act.log)
        for fault in (it for it in scene.faults if (it.round, it.unit) == (act.round, unit.id)):
            yield from (f"    {line}" for line in fault.stderr.splitlines())
