"""The process in which bots are built and played: a job a line in, a reply a line out."""

import os
import queue
import sys
import threading
import traceback
from pathlib import Path

from pydantic_core import to_json

from gatekeeper.errors import BadInput, MachineFault
from gatekeeper.games.installed import load_game
from gatekeeper.games.jobs import JOB
from gatekeeper.runs.perform import perform
from gatekeeper.store.blobs import Blobs


def main(blobs: Path, cache: Path) -> None:
    # The toolkit prints, and nothing that it prints may pass for a reply.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    jobs: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(jobs,), daemon=True).start()
    game = load_game(cache)
    while True:
        reply: dict[str, object]
        try:
            reply = {"record": perform(JOB.validate_json(jobs.get()), game, Blobs(blobs))}
        except (MachineFault, BadInput, OSError) as error:
            reply = {"fault": str(error)}
        except Exception as error:
            reply = {"fault": "".join(traceback.format_exception(error, limit=-3)).strip()}
        replies.write(to_json(reply) + b"\n")
        replies.flush()


def _listen(jobs: queue.SimpleQueue[bytes]) -> None:
    for line in sys.stdin.buffer:
        jobs.put(line)
    # The parent has gone, and a game in progress must not outlive it.
    os._exit(0)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
