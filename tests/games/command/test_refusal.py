"""Unless an operator allows it, no command runs, whatever a policy or a job says."""

import httpx
import pytest

from gatekeeper.demo.standin.api import stand_in
from gatekeeper.errors import MachineFault
from gatekeeper.fleet.wire import Engine, Order, Worker
from gatekeeper.games.bots import pack
from gatekeeper.games.command.game import CommandGame
from gatekeeper.games.jobs import Build, Built
from gatekeeper.games.registry import NATIVE_REFUSAL
from gatekeeper.jobs.guarded import GuardedProcess
from gatekeeper.service.coordinator import coordinate
from gatekeeper.store.blobs import Blobs
from gatekeeper.web.app import create_app
from gatekeeper.web.server import listen, serving
from tests.games.command import dice
from tests.repositories import Gatekeeper, Repo, baseline_files, walker
from tests.service.deployment import TOKEN, concluded
from workers.slot import Slot

WHY = "GATEKEEPER_COMMAND_REPOSITORIES"


@pytest.fixture(scope="module")
def deployed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("service")
    with stand_in(folder / "github") as github:
        settings = github.service_settings(folder / "home", retry_seconds=0.05, worker_token=TOKEN)
        with coordinate(settings, jobs=1) as service, serving(create_app(service), listen()) as url:
            github.webhook_url = f"{url}/webhook"
            yield github, service, url


@pytest.fixture
def tripwire(tmp_path):
    """A script that shows whether it was run."""
    yield f"touch {tmp_path}/ran $3/built"
    assert not (tmp_path / "ran").exists()


def build_job(script, blobs):
    definition = dice.definition(script)
    blobs.put(definition)
    source = blobs.put(pack({"bot.txt": b""}))
    return Build(toolchain=CommandGame(definition).toolchain_version(), source=source)


@pytest.mark.parametrize("base", ["commands", "no-policy"])
def test_a_pull_request_is_told_why(deployed, tripwire, base):
    github, _, _ = deployed
    files = {**dice.files(), "game/build.sh": tripwire}
    before, edits = (files, dice.BOOST) if base == "commands" else ({"notes.txt": "Hello."}, files)
    hosted = github.create_repository(f"team/{base}", before)
    check = concluded(hosted, github.open_pull(hosted, edits).head_sha)
    assert check["conclusion"] not in ("success", "neutral", "skipped")
    assert WHY in check["output"]["summary"]


def test_a_pull_request_cannot_bring_commands_into_a_gated_repository(deployed, tripwire):
    github, _, _ = deployed
    hosted = github.create_repository("team/dragons", baseline_files())
    edits = {dice.POLICY_PATH: dice.POLICY, "game/build.sh": tripwire}
    broken = {"bot/bot.toml": "so that the test compiles nothing"}
    check = concluded(hosted, github.open_pull(hosted, edits | broken).head_sha)
    assert check["conclusion"] == "failure"
    assert WHY in check["output"]["summary"]


def test_a_local_check_sends_no_commands_to_a_server(deployed, tripwire, tmp_path):
    gatekeeper = Gatekeeper(tmp_path / "home")
    gatekeeper.env["GATEKEEPER_WORKER_TOKEN"] = TOKEN
    repo = Repo(tmp_path / "repo", {**dice.files(), "game/build.sh": tripwire})
    # The base's policy is the one that counts.
    repo.write({dice.POLICY_PATH: None, **walker("wasm")})
    done = gatekeeper.run(repo.path, "check", "--server", deployed[2])
    assert done.returncode == 2
    assert WHY in " ".join(done.stderr.split())


def test_an_order_is_turned_away_even_if_it_claims_the_services_engine(deployed, tripwire):
    _, service, url = deployed
    job = build_job(tripwire, service.workspace.store.blobs)
    order = Order(engine=Engine.of(service.workspace.game), jobs=(job,))
    headers = {"Authorization": f"Bearer {TOKEN}"}
    answer = httpx.put(
        f"{url}/api/orders/{'0' * 32}", content=order.model_dump_json(), headers=headers
    )
    assert (answer.status_code, WHY in answer.text) == (409, True)


def test_the_services_own_processes_refuse_a_job_that_reaches_them(deployed, tripwire):
    _, service, _ = deployed
    job = build_job(tripwire, service.workspace.store.blobs)
    with pytest.raises(MachineFault, match=NATIVE_REFUSAL):
        service.executor.submit(job).result()


def test_a_worker_refuses_a_job_that_a_service_hands_it(tmp_path, tripwire, game, cache):
    job, replies = build_job(tripwire, Blobs(tmp_path)), []

    class Service:
        def claim(self, key, claim):
            return job

        def download(self, names, blobs):
            pass

        def deliver(self, key, delivery):
            replies.append(delivery.reply)

    slot = Slot(
        Service(), Worker(name="w", slots=1, engine=Engine.of(game)), 30, tmp_path, cache, None
    )
    slot.run(job.key)
    slot.close()
    assert NATIVE_REFUSAL in replies[0].fault


def test_the_same_job_runs_where_native_code_is_allowed(tmp_path, cache):
    process = GuardedProcess(tmp_path, cache, dice.access("a test"))
    job = build_job(f"touch {tmp_path}/ran $3/built", Blobs(tmp_path))
    assert isinstance(process.run(job, lambda: True), Built)
    process.close()
    assert (tmp_path / "ran").exists()
