"""The process in which bots are built and played. It reads jobs and writes replies, one a line."""

import os
import queue
import resource
import shutil
import sys
import threading
import traceback
from functools import partial
from pathlib import Path

from pydantic_core import to_json

from gatekeeper.errors import BadInput, MachineFault
from gatekeeper.games.access import Access
from gatekeeper.games.jobs import JOB, Broken, Build, GameRecord, Play, Record
from gatekeeper.games.registry import NATIVE_REFUSAL, Games, runs_natively
from gatekeeper.jobs.alone import patiently
from gatekeeper.jobs.guarded import GAME_LIMITS
from gatekeeper.jobs.perform import perform
from gatekeeper.store.blobs import Blobs


def main(scratch: Path, blobs: Path, cache: Path, access: Access | None) -> None:
    # The toolkit prints, and nothing that it prints may pass for a reply.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    jobs: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(jobs, scratch), daemon=True).start()
    stored = Blobs(blobs)
    games = Games(cache, stored.get, access)
    while True:
        reply: dict[str, object]
        try:
            job = JOB.validate_json(jobs.get())
            # The last line of defence: whoever sent the job, and whatever it says.
            if runs_natively(job.game) and not access:
                raise MachineFault(NATIVE_REFUSAL)
            work = partial(perform, job, games.of_job(job), stored)
            heavy = isinstance(job, Build | Play)
            record = patiently(work, cache, runs_natively(job.game)) if heavy else work()
            reply = {"record": _unless_starved(record)}
        except (MachineFault, BadInput, OSError) as error:
            reply = {"fault": str(error)}
        except Exception as error:
            reply = {"fault": _explained(error)}
        replies.write(to_json(reply) + b"\n")
        replies.flush()


def _unless_starved(record: Record) -> Record:
    """Blame no bot under a memory limit, since the machine's refusal looks like the bot's fault."""
    blames = isinstance(record, Broken) or (isinstance(record, GameRecord) and record.faults)
    allowed, _ = resource.getrlimit(resource.RLIMIT_DATA)
    if blames and allowed != resource.RLIM_INFINITY and allowed < GAME_LIMITS.memory:
        raise MachineFault("a bot failed, perhaps for this machine's `ulimit -d`. Lift that limit")
    return record


def _explained(error: Exception) -> str:
    said = str(error).partition("\n")[0]
    if isinstance(error, MemoryError) or "mmap failed" in str(error):
        said = (
            "this machine refused memory. Each bot reserves over 4 GiB of addresses, though it "
            "uses little of them, so lift any `ulimit -v`"
        )
    return (
        f"{said or repr(error)}\n\n{''.join(traceback.format_exception(error, limit=-3))}".strip()
    )


def _listen(jobs: queue.SimpleQueue[bytes], scratch: Path) -> None:
    for line in sys.stdin.buffer:
        jobs.put(line)
    # The parent has gone, and neither a game in progress nor its files may outlive it.
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(0)


if __name__ == "__main__":
    granted = Access.model_validate_json(sys.argv[4]) if sys.argv[4] else None
    main(Path(sys.argv[1]), Path(sys.argv[2]), Path(sys.argv[3]), granted)
