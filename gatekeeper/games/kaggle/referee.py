"""Builds Kaggle agents and plays their episodes, as the commands of a Gatekeeper policy.

`gatekeeper init` writes this file into your repository, and it is yours to edit. To measure more
of an episode, add to `measure` and declare the new KPI under `game.kpis` in the policy.

Every episode gets a fresh process, and so does every agent in it. They are forked from one process
that has imported the environment and has never run an agent, so nothing carries over.
"""

import ast
import ctypes
import difflib
import gc
import json
import os
import random
import re
import shutil
import signal
import socket
import struct
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import cache, partial
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace
from typing import Any

GATEKEEPER = 3
"""Gatekeeper sends each game's arguments on this descriptor."""
FAULTS = {"ERROR": "crash", "INVALID": "malformed", "TIMEOUT": "timeout"}
NOT_SUBMITTED = (".*", "*.md", "*.ipynb", "__pycache__")
PIN = re.compile(r"^\s*([\w.-]+)(?:\[.*\])?\s*==\s*([^\s;#]+)", re.MULTILINE)
MAX_ANSWER_BYTES = 16 * 2**20

Json = dict[str, Any]


def measure(steps: list[list[Json]], seat: int) -> Json:
    """Returns the KPIs of one seat. Each step holds the state of every seat."""
    playing = [step for step in steps if step[seat]["status"] in ("ACTIVE", "INACTIVE")]
    return {"reward": steps[-1][seat]["reward"], "steps": len(playing)}


def build(main: str, source: str, artifact: str) -> None:
    ignore = shutil.ignore_patterns(*NOT_SUBMITTED)
    shutil.copytree(source, artifact, ignore=ignore, dirs_exist_ok=True)
    try:
        compile(code := Path(artifact, main).read_bytes(), main, "exec")
    except SyntaxError as error:
        sys.exit(f"{main}:{error.lineno}: {error.msg}")
    # In a game, a missing package would be stored as a crash, and stay one once it is installed.
    for line, package in opening_imports(code):
        if PathFinder.find_spec(package, [artifact]):
            break
        if not find_spec(package):
            sys.exit(f"{main}:{line}: python3 has no package {package}. Install it.")


def opening_imports(code: bytes) -> Iterator[tuple[int, str]]:
    """Gives the imports that come before any code, since code could add to `sys.path`."""
    for node in ast.parse(code).body:
        if isinstance(node, ast.Import):
            yield from ((node.lineno, it.name.partition(".")[0]) for it in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.lineno, node.module.partition(".")[0]
        elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
            return


def ready() -> None:
    """Refuses any version but the pinned one, since stored games stand for that version."""
    from importlib import metadata

    pins = Path(__file__).with_name("requirements.txt")
    for name, wanted in PIN.findall(read_text(pins)):
        found = next((it.version for it in metadata.distributions(name=name)), None)
        if found != wanted:
            sys.exit(
                f"The game needs {name} {wanted}, and python3 has {found or 'none'}. Install "
                f"that version, or change the one in {os.path.relpath(pins)}."
            )


def read_text(file: Path) -> str:
    """Reads UTF-8, or the UTF-16 that PowerShell writes. Either may have a byte order mark."""
    encoding = json.detect_encoding(file.read_bytes())
    return file.read_text(encoding, errors="replace")


def read_settings(map_: Path, known: Json) -> Json:
    """Refuses a misspelt setting, for which the environment would silently use its default."""
    try:
        settings: Json = json.loads(read_text(map_).strip() or "{}")
    except ValueError as error:
        sys.exit(f"The map is not JSON: {error}")
    for key in settings.keys() - known.keys():
        if close := difflib.get_close_matches(key, known, n=1, cutoff=0.75):
            sys.exit(f"The map has the unknown setting '{key}'. Did you mean '{close[0]}'?")
    return settings


def serve(name: str) -> None:
    load_environment(name)
    skip_repeated_work()
    # A forked process copies each page that it writes to, and the collector would write to all.
    gc.freeze()
    os.write(GATEKEEPER, b"ready\n")
    for line in os.fdopen(GATEKEEPER, closefd=False):
        child = fork(partial(play, name, *json.loads(line)))
        os.write(GATEKEEPER, b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))


def load_environment(name: str) -> None:
    """Hides the package's other environments, whose libraries would make every fork slow."""
    real: Any = os.listdir

    def listdir(folder: Any = None) -> Any:
        is_catalogue = str(folder).endswith("kaggle_environments/envs")
        return [name] if is_catalogue and name in real(folder) else real(folder)

    os.listdir = listdir  # type: ignore[assignment]
    import kaggle_environments
    import numpy.random  # noqa: F401

    os.listdir = real
    kaggle_environments.make(name)


def skip_repeated_work() -> None:
    """At every move, the package would rebuild and check its schema, and copy each state slowly.

    That is most of a short game. Leaving it out changes no episode.
    """
    import jsonschema
    from kaggle_environments import core
    from kaggle_environments.utils import Struct, structify

    def validate(data: Any, schema: Json) -> None:
        jsonschema.Draft202012Validator(schema).validate(data)

    def quick_copy(value: Any) -> Any:
        return structify(value) if isinstance(value, Struct) else deepcopy(value)

    jsonschema.validate = validate
    core.copy = SimpleNamespace(deepcopy=quick_copy)
    if built := vars(core.Environment).get("_Environment__state_schema"):
        core.Environment._Environment__state_schema = property(cache(built.fget))


def fork(work: Callable[[], None]) -> int:
    if child := os.fork():
        return child
    try:
        work()
        os._exit(0)
    except SystemExit as refusal:
        print(refusal, file=sys.stderr, flush=True)
        os._exit(1)
    except BaseException:
        traceback.print_exc()
        os._exit(1)


def seed_generators(seed: str, whose: str) -> None:
    """Each has a stream of its own, so one agent's draws move neither the board nor a rival."""
    import numpy

    random.seed(f"{seed} {whose}")
    numpy.random.seed(random.getrandbits(32))


def play(name: str, main: str, map_: str, seed: str, result: str, replay: str, *bots: str) -> None:
    from kaggle_environments import environments, make
    from kaggle_environments.utils import schemas

    agents = [Agent(Path(bot, main).absolute(), seed, seat) for seat, bot in enumerate(bots)]
    try:
        seed_generators(seed, "environment")
        settings = environments[name]["specification"]["configuration"]
        seeds = {key: random.getrandbits(31) for key in ("seed", "randomSeed") if key in settings}
        known = schemas["configuration"]["properties"] | settings
        environment = make(name, seeds | read_settings(Path(map_), known))
        steps = environment.run(agents)
    finally:
        for agent in agents:
            agent.stop()
    rewards = [state["reward"] for state in steps[-1]]
    ranked = [float("-inf") if reward is None else reward for reward in rewards]
    kpis = [measure(steps, seat) for seat in range(len(agents))]
    outcome = {
        "ranks": [1 + sum(other > own for other in ranked) for own in ranked],
        "points": rewards,
        "rounds": [each["steps"] for each in kpis],
        "kpis": kpis,
        "faults": [fault for agent in agents if (fault := agent.fault(steps))],
    }
    Path(result).write_text(json.dumps(outcome))
    Path(replay).write_text(episode_text(environment))


def episode_text(environment: Any) -> str:
    """Returns Kaggle's replay with a step on each line, and without what differs between runs."""
    steps, environment.steps = environment.steps, environment.steps[-1:]
    about = {key: it for key, it in environment.toJSON().items() if key not in ("id", "steps")}
    for step in steps:
        for state in step:
            state["observation"].pop("remainingOverageTime", None)
    lines = ",\n".join(map(json.dumps, steps))
    return f'{{"steps": [{lines}],\n{json.dumps(about)[1:]}'


class Agent:
    """Stands in for an agent that runs in a process of its own, as agents do on Kaggle."""

    def __init__(self, main: Path, seed: str, seat: int):
        self.seat = seat
        self.step = 0
        self.action: Any = None
        self.failure: Json | None = None
        self.socket, theirs = socket.socketpair()
        with theirs:
            self.process = fork(partial(run_agent, main, seed, seat, theirs))
        self.lines = self.socket.makefile("rb")

    def __call__(self, observation: Json, configuration: Json) -> Any:
        """The environment takes an exception that is returned as the agent's fault."""
        from kaggle_environments.errors import DeadlineExceeded

        self.step = observation.get("step", 0)
        if not self.failure:
            seconds = configuration["actTimeout"] + observation["remainingOverageTime"]
            self.socket.settimeout(max(seconds, 0.001))
            try:
                self.socket.sendall(json.dumps([observation, configuration]).encode() + b"\n")
                self.action, error = json.loads(self.lines.readline(MAX_ANSWER_BYTES))
                if not error:
                    return self.action
                self.fail("crash", str(error))
            except TimeoutError:
                os.kill(self.process, signal.SIGKILL)
                self.fail("timeout", f"it gave no action in {seconds:.3g} s")
            except (OSError, ValueError):
                self.fail("crash", "its process ended")
        assert self.failure
        return DeadlineExceeded() if self.failure["kind"] == "timeout" else RuntimeError()

    def fail(self, kind: str, detail: str) -> None:
        self.failure = {"seat": self.seat, "kind": kind, "round": self.step, "detail": detail}

    def fault(self, steps: list[list[Json]]) -> Json | None:
        """Some environments overwrite a fault's status, so the first sign of one counts."""
        for status in (step[self.seat]["status"] for step in steps):
            if status in FAULTS and not self.failure:
                self.fail(FAULTS[status], f"{status} after the action {self.action!r:.200}")
        return self.failure

    def stop(self) -> None:
        os.kill(self.process, signal.SIGKILL)
        os.waitpid(self.process, 0)


def run_agent(main: Path, seed: str, seat: int, referee: socket.socket) -> None:
    """Answers each observation with an action, or with the error that the agent raised."""
    from kaggle_environments.agent import build_agent
    from kaggle_environments.utils import structify

    # The agent keeps no line to Gatekeeper or to a rival, and what it prints is dropped.
    os.closerange(GATEKEEPER, referee.fileno())
    os.closerange(referee.fileno() + 1, 256)
    for descriptor in 1, 2:
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
    tempfile.tempdir = os.environ["HOME"] = os.environ["TMPDIR"] = tempfile.mkdtemp()
    os.chdir(main.parent)
    restrict(writable=[tempfile.tempdir, "/dev"])
    seed_generators(seed, f"seat {seat}")
    agent, _ = build_agent(str(main), {}, "")
    for line in referee.makefile("rb"):
        try:
            answer = json.dumps([agent(*structify(json.loads(line))), None])
        except Exception as error:
            answer = json.dumps([None, describe(error, main.parent)])
        referee.sendall(answer.encode() + b"\n")


def describe(error: BaseException, folder: Path) -> str:
    """Names the error, and the last line of the agent's own code that led to it."""
    # Kaggle wraps an error that is raised while the agent loads.
    if type(error).__name__ == "InvalidArgument" and error.__context__:
        error = error.__context__
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if Path(frame.filename).is_relative_to(folder)]
    where = f"{Path(own[-1].filename).relative_to(folder)}:{own[-1].lineno}: " if own else ""
    return f"{where}{type(error).__name__}: {error}"


def restrict(writable: list[str]) -> None:
    """Keeps this process from writing elsewhere, and from tracing or signalling other processes.

    It uses Landlock (https://docs.kernel.org/userspace-api/landlock.html), as far as the kernel
    has it. Writing and tracing need Linux 5.13, and signals need 6.12.
    """
    create_ruleset, add_rule, restrict_self, set_no_new_privileges = 444, 445, 446, 38
    libc = ctypes.CDLL(None, use_errno=True)
    version = libc.syscall(create_ruleset, None, 0, 1) if sys.platform == "linux" else 0
    if version < 1:
        return
    write_remove_make, move, truncate, signals = 0x1FF2, 1 << 13, 1 << 14, 1 << 1
    writes = write_remove_make | move * (version >= 2) | truncate * (version >= 3)
    handled = struct.pack("=QQQ", writes, 0, signals * (version >= 6))
    rules = libc.syscall(create_ruleset, handled, len(handled), 0)
    for folder in writable:
        libc.syscall(add_rule, rules, 1, struct.pack("=Qi", writes, os.open(folder, os.O_PATH)), 0)
    if libc.prctl(set_no_new_privileges, 1, 0, 0, 0) or libc.syscall(restrict_self, rules, 0):
        raise OSError(ctypes.get_errno(), "Landlock refused to restrict the agent")


if __name__ == "__main__":
    commands: dict[str, Callable[..., None]] = {"build": build, "ready": ready, "serve": serve}
    commands[sys.argv[1]](*sys.argv[2:])
