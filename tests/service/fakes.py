"""Jobs and records of no real game, for the parts that never look inside one."""

from gatekeeper.games.jobs import GameRecord, Match, Measuring, Play, Usage
from gatekeeper.games.kpis import KpiRequest
from gatekeeper.values import sha256

MEASURING = Measuring(version="1", request=KpiRequest())


def play(seed, a=b"a", b=b"b"):
    match = Match(map=sha256(b"map"), a=sha256(a), b=sha256(b), seed=seed)
    return Play(rules="rules", match=match, measuring=MEASURING)


def game_record(blobs, replay=b"replay", faults=()):
    return GameRecord(
        winner="A",
        rounds=1,
        replay=blobs.put(replay),
        course="course",
        turns=blobs.put(b"turns"),
        usage={side: Usage(max_points=1, max_memory=1) for side in "AB"},
        faults=faults,
        measuring=MEASURING,
        readings={},
        seconds=1,
    )
