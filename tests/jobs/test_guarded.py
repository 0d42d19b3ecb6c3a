import subprocess
import sys
import tempfile
import uuid
from contextlib import closing
from types import SimpleNamespace

import psutil
import pytest

from gatekeeper import disk
from gatekeeper.errors import MachineFault
from gatekeeper.games.bots import BadBot, pack
from gatekeeper.games.jobs import Broken, Build, Built
from gatekeeper.games.unswbc import preprocessor
from gatekeeper.jobs import guarded
from gatekeeper.jobs.guarded import GIB, GuardedProcess, JobLimits, Withdrawn
from gatekeeper.store.blobs import Blobs
from tests.games.unswbc.bot_files import bot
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


@pytest.fixture
def troubled(tmp_path, cache, monkeypatch):
    """A process that runs some Python as it starts."""

    def start(code):
        (tmp_path / "sitecustomize.py").write_text(f"import resource\n{code}")
        monkeypatch.setattr(sys, "path", [sys.path[0], str(tmp_path), *sys.path[1:]])
        return closing(GuardedProcess(tmp_path, cache))

    return start


IMPATIENT = "from gatekeeper.games import compiler_limits\ncompiler_limits.SECONDS = 1"


def test_a_bot_that_hangs_the_compiler_does_not_build(troubled, build):
    with troubled(IMPATIENT) as process:
        record = process.run(build(ENDLESS), lambda: True)
        assert isinstance(record, Broken) and "did not finish" in record.problem
        assert isinstance(process.run(build(), lambda: True), Built)


def test_a_bot_that_fills_the_compilers_memory_does_not_build(troubled, build):
    with troubled(IMPATIENT.replace("SECONDS = 1", "MEMORY = 2**29")) as process:
        record = process.run(build("char all[1 << 30] = {1}; int main(void) {}"), lambda: True)
        assert "GiB of memory" in record.problem
        assert isinstance(process.run(build(), lambda: True), Built)


def test_a_python_bot_that_compiles_for_too_long_does_not_build(troubled, build, tmp_path):
    files = {f"part{number}.py": b"a = [b + 1 for b in c]\n" * 2000 for number in range(100)}
    files = bot(files | {"main.py": f"# {uuid.uuid4()}"}, "python")
    job = build().model_copy(update={"source": Blobs(tmp_path).put(pack(files))})
    with troubled(IMPATIENT.replace("= 1", "= 0.1")) as process:
        assert "did not finish" in process.run(job, lambda: True).problem


def test_a_bot_that_hangs_the_preprocessor_does_so_once(troubled, cache, monkeypatch):
    files = {"bot.toml": BOT_TOML.encode(), "main.c": f"{ENDLESS}// {uuid.uuid4()}".encode()}
    troubled(IMPATIENT)
    for _ in range(2):
        with pytest.raises(BadBot, match="did not finish"):
            preprocessor.marks_read(files, cache)
        monkeypatch.setattr(preprocessor, "_ask", pytest.fail)


def test_a_disk_that_fills_under_the_linker_is_not_the_bots_fault(troubled, build):
    short = (
        "import io\nfrom unswbc import sandbox\n"
        "class Filling(io.FileIO):\n"
        "    def write(self, data):\n"
        "        if 'bot.wasm' in str(self.name) and self.tell():\n"
        "            raise OSError(28, 'No space left on device')\n"
        "        return super().write(data[:100] if 'bot.wasm' in str(self.name) else data)\n"
        "sandbox._open_writable = lambda path, truncate: Filling(path, 'w+' if truncate else 'r+')"
    )
    with troubled(short) as process, pytest.raises(MachineFault, match="No space left"):
        process.run(build(), lambda: True)


@pytest.mark.parametrize(("limit", "advice"), [("AS", "ulimit -v"), ("DATA", "ulimit -d")])
def test_a_limit_on_memory_is_named_and_never_blamed_on_a_bot(troubled, build, limit, advice):
    with (
        troubled(f"resource.setrlimit(resource.RLIMIT_{limit}, (3 << 30, 3 << 30))") as process,
        pytest.raises(MachineFault) as raised,
    ):
        process.run(build("this does not compile"), lambda: True)
    assert advice in str(raised.value).partition("\n")[0]


def test_the_folder_of_a_killed_process_goes_and_one_in_use_stays(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with disk.scratch() as used:
        crash = "import os; from gatekeeper import disk\nwith disk.scratch(): os._exit(1)"
        subprocess.run([sys.executable, "-c", crash], check=False)
        assert len([*tmp_path.iterdir()]) == 2
        with disk.scratch() as new:
            assert {*tmp_path.iterdir()} == {used, new}
    assert not [*tmp_path.iterdir()]


@pytest.mark.parametrize(
    ("cpu", "memory", "jobs"),
    [("max 100000", "max", 16), ("300000 100000", "max", 3), ("max 100000", str(4 * GIB), 2)],
)
def test_a_containers_quota_limits_the_jobs(tmp_path, monkeypatch, cpu, memory, jobs):
    monkeypatch.setattr(guarded, "CGROUP", tmp_path)
    monkeypatch.setattr(guarded.os, "sched_getaffinity", lambda _: range(16))
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=64 * GIB))
    (tmp_path / "cpu.max").write_text(cpu)
    (tmp_path / "memory.max").write_text(memory)
    assert guarded.default_jobs() == jobs


def test_another_toolchain_is_refused(process, build):
    with pytest.raises(MachineFault, match="needs the toolchain 0"):
        process.run(build().model_copy(update={"toolchain": "0"}), lambda: True)
