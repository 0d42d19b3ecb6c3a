"""Doing one job, from blobs to a record."""

import time
from collections import Counter

from pydantic_core import to_json

from gatekeeper.errors import BadInput, MachineFault
from gatekeeper.games import jobs
from gatekeeper.games.bots import BadBot, unpack
from gatekeeper.games.kpis import BadKpi
from gatekeeper.games.play import SIDES, Setup
from gatekeeper.games.protocol import Game, OwnKpis
from gatekeeper.jobs.audit import audit
from gatekeeper.store.blobs import Blobs


def perform(job: jobs.Job, game: Game, blobs: Blobs) -> jobs.Record:
    match job:
        case jobs.Build():
            _require("toolchain", job.toolchain, game.toolchain_version())
            return _build(job, game, blobs)
        case jobs.Play():
            _require("engine", job.rules, game.rules_version())
            _require("KPI code", job.measuring.version, game.kpi_version())
            return _play(job, game, blobs)
        case jobs.Measure():
            _require("KPI code", job.measuring.version, game.kpi_version())
            return _measure(job, game, blobs)
        case jobs.MeasureOwn():
            assert game.own_kpis
            _require("KPI code", job.version, game.own_kpis.version)
            return _measure_own(job, game.own_kpis, blobs)
        case jobs.Audit():
            assert game.safety
            _require("safety code", job.version, game.safety.version)
            return audit(job, game.safety, blobs)
        case jobs.Compare():
            return jobs.Compared(difference=game.first_difference(*map(blobs.get, job.replays)))


def _require(what: str, wanted: str, installed: str) -> None:
    if wanted != installed:
        raise MachineFault(
            f"the run needs the {what} {wanted}, and this worker has {installed}. "
            "Install the service's version of Gatekeeper on it, and of the game's toolkit."
        )


def _build(job: jobs.Build, game: Game, blobs: Blobs) -> jobs.Built | jobs.Broken:
    started = time.monotonic()
    try:
        artifact = game.build(unpack(blobs.get(job.source)))
    except BadBot as error:
        return jobs.Broken.by(error)
    return jobs.Built(artifact=blobs.put(artifact), seconds=time.monotonic() - started)


def _measure(job: jobs.Measure, game: Game, blobs: Blobs) -> jobs.Measured | jobs.Broken:
    """Measure a stored replay. Only one that a user supplied can be broken."""
    try:
        return jobs.Measured(readings=game.measure(blobs.get(job.replay), job.measuring.request))
    except BadInput as error:
        return jobs.Broken(problem=str(error))


def _measure_own(job: jobs.MeasureOwn, own: OwnKpis, blobs: Blobs) -> jobs.Measured | jobs.Broken:
    replay, code = map(blobs.get, job.inputs)
    try:
        return jobs.Measured(readings=own.measure(replay, unpack(code), job.kpi, job.cut))
    except BadKpi as error:
        return jobs.Broken(problem=str(error), diagnostics=(error.place,))
    except BadInput as error:
        return jobs.Broken(problem=str(error))


def _play(job: jobs.Play, game: Game, blobs: Blobs) -> jobs.GameRecord:
    started = time.monotonic()
    map_text, *bots = map(blobs.get, job.inputs)
    how = job.match.model_dump(include={"stressed", "until", "clock"})
    setup = Setup(
        map_text.decode(), tuple(bots), job.match.seed, job.labels, seats=job.match.seats, **how
    )
    played = game.play(setup, job.measuring.request)
    usage = {}
    for side in SIDES:
        turns = [turn for turn in played.turns if turn.side == side]
        usage[side] = jobs.Usage(
            max_points=max((turn.points for turn in turns), default=0),
            max_memory=max((turn.memory for turn in turns), default=0),
        )
    seen: Counter[tuple[str, str]] = Counter()
    faults = []
    for fault in played.faults:
        seen[fault.side, fault.kind] += 1
        if seen[fault.side, fault.kind] <= jobs.MAX_FAULTS_OF_A_KIND:
            stderr = fault.stderr or played.stderr.get(fault.unit, "")
            faults.append(fault.model_copy(update={"stderr": stderr}))
    evidence = jobs.Evidence(
        faults=tuple((fault.round, fault.unit, fault.kind) for fault in played.faults),
        stderr=played.stderr,
    )
    return jobs.GameRecord(
        winner=played.winner,
        rounds=played.rounds,
        replay=blobs.put(played.replay),
        course=played.course,
        turns=blobs.put(to_json(played.turns)),
        evidence=blobs.put(to_json(evidence)) if faults or played.stderr else None,
        usage=usage,
        faults=tuple(faults),
        measuring=job.measuring,
        readings=played.readings,
        places=played.places,
        seconds=time.monotonic() - started,
    )
