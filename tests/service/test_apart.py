"""A worker that shares no network with the service but one link, which then fails for a while.

The test runs itself in a network namespace of its own, so the machine's network is never touched.
"""

import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from gatekeeper.store import tables
from tests.repositories import GAIN, baseline_files
from tests.service.deployment import Deployment, concluded, count, kill, until

SERVICE, WORKER = "192.0.2.1", "192.0.2.2"
LEASE_SECONDS = 3


@pytest.mark.faults
def test_a_worker_in_another_network_namespace_plays_a_check(tmp_path):
    alone = "unshare", "--user", "--map-root-user", "--net"
    command = [*alone, sys.executable, "-m", "tests.service.test_apart", tmp_path]
    subprocess.run(command, cwd=Path(__file__).parents[2], check=True, timeout=900)


def ip(*commands, within=()):
    for command in commands:
        subprocess.run([*within, "ip", *command.split()], check=True)


def linked_namespace(stack):
    """Returns the words that run a command in it."""
    holder = subprocess.Popen(["unshare", "--net", "sleep", "infinity"])
    stack.callback(kill, holder)
    ours = Path("/proc/self/ns/net").readlink()
    until(lambda: Path(f"/proc/{holder.pid}/ns/net").readlink() != ours)
    within = "nsenter", "--net", f"--target={holder.pid}"
    ip("link set lo up", f"link add name near type veth peer name far netns {holder.pid}")
    ip(f"address add {SERVICE}/30 dev near", "link set near up")
    ip("link set lo up", f"address add {WORKER}/30 dev far", "link set far up", within=within)
    return within


def play_apart(folder):
    assert not subprocess.check_output(["ip", "address", "show", "up"]), "this is no new namespace"
    with ExitStack() as stack:
        within = linked_namespace(stack)
        deployed = stack.enter_context(Deployment(folder, SERVICE, lease_seconds=LEASE_SECONDS))
        hosted = deployed.github.create_repository("team/bot", baseline_files())
        deployed.start_service()
        worker = deployed.start_worker("far", within=within)
        assert Path(f"/proc/{worker.pid}/ns/net").readlink() != Path("/proc/self/ns/net").readlink()

        pull = deployed.github.open_pull(hosted, GAIN)
        until(lambda: count(deployed.store, tables.records) > 20)
        ip("link set far down", within=within)
        until(lambda: not deployed.http.get("/api/status").json()["workers"])
        assert not hosted.checks_on(pull.head_sha, "gatekeeper")[-1]["conclusion"]
        ip("link set far up", within=within)

        assert concluded(hosted, pull.head_sha)["conclusion"] == "success"
        elsewhere = tables.records.c.worker.is_distinct_from("far")
        assert count(deployed.store, tables.records, elsewhere) == 0


if __name__ == "__main__":
    play_apart(Path(sys.argv[1]))
