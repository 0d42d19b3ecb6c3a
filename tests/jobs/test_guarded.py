import sys
from contextlib import closing

import psutil
import pytest

from gatekeeper.errors import MachineFault
from gatekeeper.games.bots import pack
from gatekeeper.games.jobs import Build, Built
from gatekeeper.jobs.guarded import GIB, GuardedProcess, JobLimits, Withdrawn
from gatekeeper.store.blobs import Blobs
from tests.repositories import BOT_TOML

ENDLESS = "#if __INCLUDE_LEVEL__ < 100\n#include __FILE__\n#include __FILE__\n#endif\n"


@pytest.fixture
def process(tmp_path, cache):
    process = GuardedProcess(tmp_path, cache)
    yield process
    process.close()


@pytest.fixture
def build(tmp_path, game):
    def job(source="int main(void) {}"):
        files = {"bot.toml": BOT_TOML.encode(), "main.c": source.encode()}
        return Build(toolchain=game.toolchain_version(), source=Blobs(tmp_path).put(pack(files)))

    return job


@pytest.fixture
def children():
    """Those that this test starts. Fixtures of other tests may have their own."""
    earlier = psutil.Process().children()
    return lambda: [child for child in psutil.Process().children() if child not in earlier]


def test_one_process_serves_many_jobs_and_holds_no_secret(process, build, children, monkeypatch):
    monkeypatch.setenv("GATEKEEPER_WORKER_TOKEN", "hunter2")
    process.run(build(), lambda: True)
    [child] = children()
    assert isinstance(process.run(build("int main(void) { return 1; }"), lambda: True), Built)
    assert children() == [child]
    assert "hunter2" not in child.environ().values()


def test_the_process_finds_packages_where_we_do_but_never_in_the_current_folder(
    build, children, tmp_path, cache, monkeypatch
):
    monkeypatch.setattr(sys, "path", ["/a/bot", *sys.path, "/the/users/packages"])
    with closing(GuardedProcess(tmp_path, cache)) as process:
        process.run(build(), lambda: True)
        folders = children()[0].environ()["PYTHONPATH"].split(":")
    assert ("/the/users/packages" in folders, "/a/bot" in folders) == (True, False)


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        (JobLimits(0.5, 600, 9 * GIB), "0.5 s of CPU"),
        (JobLimits(600, 0.5, 9 * GIB), "took over 0.5 s$"),
        (JobLimits(600, 600, GIB // 1000), "used over"),
    ],
)
def test_a_job_past_a_limit_ends_its_process(process, build, children, limits, message):
    with pytest.raises(MachineFault, match=message):
        process.run(build(ENDLESS), lambda: True, limits)
    assert children() == []


def test_a_withdrawn_job_stops_and_the_next_one_runs(process, build):
    with pytest.raises(Withdrawn):
        process.run(build(ENDLESS), lambda: False)
    assert isinstance(process.run(build(), lambda: True), Built)


def test_a_process_that_is_killed_is_a_machine_fault(process, build, children):
    def kill():
        for child in children():
            child.kill()
        return True

    with pytest.raises(MachineFault, match="build process"):
        process.run(build(ENDLESS), kill)


def test_another_toolchain_is_refused(process, build):
    with pytest.raises(MachineFault, match="needs the toolchain 0"):
        process.run(build().model_copy(update={"toolchain": "0"}), lambda: True)
