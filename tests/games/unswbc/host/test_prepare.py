import pytest
from unswbc import metering
from wasmtime import wat2wasm

from gatekeeper.games.bots import BadBot, pack
from gatekeeper.games.unswbc import host

START = '(func (export "_start"))'


def module(pages=2, imports="", rest=START):
    memory = f'(import "env" "memory" (memory {pages} 65536 shared))'
    return bytes(wat2wasm(f"(module {memory} {imports} (global i32 (i32.const 0)) {rest})"))


@pytest.mark.parametrize(
    ("artifact", "message"),
    [
        (module(pages=960), "needs 60.0 MiB"),
        (module(rest=f'{START} (data "{metering.REMAINING.decode()}")'), "CPU meter"),
        (module(rest='(func (export "other"))'), "no main function"),
        (module(imports='(import "env" "x" (global i32))'), "cannot be linked.*env::x"),
        (bytes(wat2wasm(f'(module (memory (export "m") 1) {START})')), "import one memory"),
        (b"\0asm junk", "not valid WebAssembly"),
        (pack({"bot.py": b""}), "needs a main.py"),
        (pack({"main.py": b"", "../out.py": b""}), "outside the bot's folder"),
        (pack({"main.py": b"", "~/.local/x.pth": b""}), "how the interpreter starts"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_artifact_that_cannot_start_is_refused(artifact, message, cache):
    with pytest.raises(BadBot, match=message):
        host.prepare(artifact, cache)


def test_python_syntax_errors_have_a_file_and_a_line(cache):
    files = {
        "main.py": b"x = 1\n\nprint(x\n",
        "fine.py": b"x = 1\n",
        "parts/it's.py": b"if True:\nx = 1\n",
        "nul.py": b"\0",
    }
    with pytest.raises(BadBot) as refusal:
        host.prepare(pack(files), cache)
    found = [(each.file, each.line, each.message[:8]) for each in refusal.value.diagnostics]
    assert found == [
        ("main.py", 3, "SyntaxEr"),
        ("nul.py", 1, "SyntaxEr"),
        ("parts/it's.py", 2, "Indentat"),
    ]


def test_a_python_bots_own_modules_do_not_run_while_it_is_compiled(cache):
    trap = b"raise SystemExit(7)\n"
    # A syntax error keeps the result out of the cache, and shows that the real compiler ran.
    with pytest.raises(BadBot) as refusal:
        host.prepare(pack({"main.py": b"(", "compileall.py": trap, "struct.py": trap}), cache)
    assert [each.file for each in refusal.value.diagnostics] == ["main.py"]
