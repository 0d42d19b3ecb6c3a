import subprocess
import sys

from wasmtime import wat2wasm

from gatekeeper.games.unswbc.host import modules

COMPILER = """
import sys, time, pathlib, wasmtime
from gatekeeper.games.unswbc.host import modules

def make():
    print("compiling")
    time.sleep(0.5)
    return wasmtime.wat2wasm('(module (func (export "f")))')

assert modules.compiled("key", make, pathlib.Path(sys.argv[1])).exports[0].name == "f"
"""


def test_one_process_compiles_while_the_others_wait(tmp_path):
    command = [sys.executable, "-c", COMPILER, str(tmp_path)]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(3)]
    said = b"".join(process.communicate()[0] for process in processes)
    assert [process.returncode for process in processes] == [0, 0, 0]
    assert said.count(b"compiling") == 1


def test_a_damaged_module_is_compiled_again(tmp_path):
    def compiled():
        return modules.compiled("key", lambda: wat2wasm('(module (func (export "f")))'), tmp_path)

    compiled().close()
    (path,) = tmp_path.rglob("*.cwasm")
    path.write_bytes(path.read_bytes()[:100])
    assert compiled().exports[0].name == "f"
