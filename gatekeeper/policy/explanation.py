"""A policy in plain sentences, with its cost and its chance of passing a change."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from gatekeeper.games.kpis import SCORE
from gatekeeper.games.play import SIDES
from gatekeeper.gates.census.simulation import DISCORDANT, SIMULATED_RUNS
from gatekeeper.gates.gate import Assumptions, Odds
from gatekeeper.gates.registration import Registration
from gatekeeper.policy.terms import Terms
from gatekeeper.values import Value
from gatekeeper.wording import counted, listed

USUAL_ELOS = (-100, -50, 0, 20, 50)


class Point(Value):
    elo: float
    pass_probability: float
    expected_games: float


class Explanation(Value):
    policy: str
    sentences: tuple[str, ...]
    most_games: int
    most_core_minutes: float | None
    """The cost at the pace of this repository's last run, if it has one."""
    points: tuple[Point, ...]
    """The odds of a fix, or of a change that moves its target when that target is not score."""
    score_points: tuple[Point, ...]
    """The odds of a change whose target is score."""
    method: str


def explain(
    terms: Terms,
    elos: Sequence[float],
    seconds_a_game: float | None,
    scores: Mapping[str, tuple[float, float]] = {},
) -> Explanation:
    assumed = partial(Assumptions, elos or USUAL_ELOS, scores=scores)
    games = terms.most_games()
    return Explanation(
        policy=terms.origin,
        sentences=tuple(sentences(terms)),
        most_games=games,
        most_core_minutes=seconds_a_game and round(games * seconds_a_game / 60, 1),
        points=tuple(points(terms, assumed(Registration(target="assumed_to_move")))),
        score_points=tuple(points(terms, assumed(Registration(target=SCORE)))),
        method=method(terms, scores),
    )


def points(terms: Terms, assumed: Assumptions) -> Iterator[Point]:
    gates = sorted(terms.policy.gates, key=lambda gate: gate.rank)
    for elo, *each in zip(assumed.elos, *(it.odds(terms, assumed) for it in gates), strict=True):
        passes, reached, games = Odds()
        for odds in each:
            games += reached * odds.games
            passes, reached = passes * odds.passes, reached * odds.goes_on
        yield Point(elo=elo, pass_probability=passes, expected_games=games)


def method(terms: Terms, scores: Mapping[str, tuple[float, float]]) -> str:
    scope = "The averages leave out the games of equivalence and of the safety gates."
    if terms.players > len(SIDES):
        scope += " The simulated games have two players. With more, a game usually says more."
    if not terms.policy.census:
        return f"Exact, for independent games without draws. {scope}"
    known = [
        f"{sum(scores[it.name]) / 2:.0%} against {it.name}"
        for it in terms.opponents
        if it.name in scores
    ]
    strength = "Each opponent is taken to be as strong as the bot until a check has played it."
    if known:
        strength = f"As in the latest check, the bot scores {listed(known)}."
    return (
        f"From {SIMULATED_RUNS} simulated first attempts through the census's own rules, in which "
        f"{DISCORDANT:.0%} of even twins change winner. Rules on other KPIs than score count as "
        f"met. {strength} {scope}"
    )


def sentences(terms: Terms) -> Iterator[str]:
    policy = terms.policy
    if game := policy.game:
        build, play = " ".join(game.build), " ".join(game.engine or game.play)
        yield (
            f"Bots are built by `{build}` and play by `{play}`. "
            "That is native code, which a service runs only if its operator allows it."
        )
    if policy.ungated:
        yield f"Edits to these bots are not judged: {listed(policy.ungated)}."
    if policy.registration == "required":
        yield "A change to the bot needs a registration."
    else:
        yield "A change without a registration is taken as a fix, which claims no gain."
    classes = Counter(pinned.map_class for pinned in terms.maps)
    by_class = listed([f"{count} {name}" for name, count in classes.most_common()])
    maps = f"{counted(len(terms.maps), 'map')}: {by_class}"
    if terms.players > len(SIDES):
        yield (
            f"Games have {terms.players} players, on {maps}. The bot takes each seat in turn, "
            "and its rivals in a game are drawn from one set of opponents."
        )
    else:
        yield f"Games are played from both sides of {maps}."
    yield from (sentence for gate in policy.gates for sentence in gate.sentences(terms))
    tolerated = f", except {listed(policy.tolerate)}" if policy.tolerate else ""
    yield f"A fault of the candidate in any game fails the run{tolerated}."
    if policy.old_faults == "ratchet":
        yield "A fault that the baseline makes too fails it only if the candidate makes more of it."
    yield (
        f"A change gets {counted(policy.attempts, 'attempt')} before a maintainer must allow more."
    )
    trial = policy.trial
    yield (
        f"On the ladder, a release has {trial.battles} battles in which to fall clearly below its "
        f"predecessor, with {trial.alpha * 100:g}% false alarms. If it does, it is rolled back "
        + ("at once." if trial.rollback == "auto" else "only on request.")
    )
