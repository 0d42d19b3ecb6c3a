import psutil
import pytest
from unswbc import clangtool, metering, sandbox

from gatekeeper.games.bots import BadBot, unpack
from gatekeeper.games.unswbc.build import build
from gatekeeper.games.unswbc.compiler_log import MAX_LOG_CHARS
from gatekeeper.games.unswbc.host import modules
from gatekeeper.games.unswbc.starters import starter
from tests.games.unswbc.bot_files import as_windows_saves, bot, set_switches, write

MAIN = '#include "p.h"\nint main(void) { return X; }\n'
TINY = bot({"main.c": MAIN, "p.h": "#define X 0\n"})
TOO_DEEP = f"int a = {'!' * 100_000}1;"
MIXED = {
    "main.cpp": 'extern "C" const char* f();\nint main() { return *f() + *new int(1); }',
    "src/é f.c": "const char* f(void) { return __FILE__; }",
    ".old/main.c": "not compiled",
}


def refusal(files, cache):
    with pytest.raises(BadBot) as caught:
        build(bot(files), cache)
    assert "\n" not in str(caught.value)
    return caught.value


def places(error):
    return [(diagnostic.file, diagnostic.line) for diagnostic in error.diagnostics]


@pytest.mark.parametrize("files", [starter("c"), starter("cpp"), MIXED], ids=["c", "cpp", "mixed"])
def test_the_wasm_is_the_toolkits_byte_for_byte(files, cache, tmp_path, monkeypatch):
    modules.use_for_toolkit(cache)
    monkeypatch.setattr(sandbox, "_cache_dir", lambda: tmp_path / "cache")
    write(bot(files), tmp_path / "mybot")
    assert build(bot(files), cache) == clangtool.build(tmp_path / "mybot").read_bytes()


def test_a_header_only_edit_changes_the_wasm(cache):
    assert build(set_switches(TINY, {"X": True}), cache) != build(TINY, cache)


def test_files_saved_on_windows_build_the_same(cache):
    saved = {path: as_windows_saves(contents) for path, contents in TINY.items()}
    assert build(saved, cache) == build(TINY, cache)


def test_the_manifest_chooses_the_language(cache):
    assert build(TINY | {"main.py": b"print()"}, cache) == build(TINY, cache)
    python = bot({**starter("python"), "notes.c": "not C"}, "python")
    assert unpack(build(python, cache)) == python


def test_a_build_holds_the_memory_of_one_unit_at_a_time(cache, monkeypatch):
    reserved, step = [], clangtool._step

    def measured(*arguments):
        reserved.append(psutil.Process().memory_info().vms)
        step(*arguments)

    monkeypatch.setattr(clangtool, "_step", measured)
    build(TINY | {f"{name}.c": f"int {name};".encode() for name in "ab"}, cache)
    assert len(reserved) == 4
    assert max(reserved) - reserved[0] < 1 << 30


def test_python_that_crashes_its_compiler_is_the_bots_fault(cache):
    with pytest.raises(BadBot, match="out of stack"):
        build(bot({"main.py": f"a = b{'.c' * 50_000}"}, "python"), cache)


def test_builds_leave_nothing_behind(cache, tmp_path, monkeypatch, capsys):
    build(TINY, cache)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    process = psutil.Process()
    reserved, open_files = process.memory_info().vms, process.num_fds()
    build(TINY, cache)
    refusal({"main.c": "broken"}, cache)
    refusal({"main.c": TOO_DEEP}, cache)
    # Each leaked compiler would keep gigabytes of address space.
    assert process.memory_info().vms - reserved < 1 << 30
    assert process.num_fds() <= open_files
    assert not list(tmp_path.iterdir())
    assert not sandbox._FILES
    assert capsys.readouterr().out == ""


def test_compiler_errors_name_the_bots_own_lines(cache):
    files = {"main.c": '#include "src/p.h"\n#warning hm\nint b = y;', "src/p.h": "\nint a = x;"}
    error = refusal(files, cache)
    assert str(error) == "src/p.h:2: use of undeclared identifier 'x'"
    assert places(error) == [("src/p.h", 2), ("main.c", 3)]
    assert "int a = x;" in error.log


@pytest.mark.parametrize(
    ("source", "line"),
    [
        ("#include <utility>\n\nstd::pair<void, int> p;", 3),
        ("\n#include <altivec.h>", 2),
    ],
)
def test_an_error_inside_a_library_goes_to_the_line_that_led_there(source, line, cache):
    assert places(refusal({"main.cpp": source}, cache))[0] == ("main.cpp", line)


def test_a_missing_header_points_at_the_manifest(cache):
    assert "main.c:1: 'p.h' file not found. A header" in str(refusal({"main.c": MAIN}, cache))


def test_files_outside_the_bot_cannot_be_included(cache, tmp_path):
    (tmp_path / "outside.h").write_text("#define X 0\n")
    source = MAIN.replace("p.h", f"../../..{tmp_path}/outside.h")
    assert "file not found" in str(refusal({"main.c": source}, cache))


def test_linker_errors_name_the_source(cache):
    undefined = {"a.c": "", "main.cpp": "// think\nint think(int);\nint main() { think(1); }"}
    assert str(refusal(undefined, cache)) == "main.cpp:2: undefined symbol: think(int)"
    twice = {"a.c": "int n = 1;", "b.c": "\nint n = 2; int main(void) {}"}
    assert str(refusal(twice, cache)) == "b.c:2: duplicate symbol: n"


def test_a_bot_without_main_is_refused(cache):
    assert "main" in str(refusal({"a.c": "int n;"}, cache))


def test_a_long_log_is_cut_and_keeps_the_first_error(cache):
    error = refusal({"main.c": f"#warning {'w' * 500}\n" * 30 + f"#error {'e' * 20_000}"}, cache)
    assert str(error).startswith("main.c:31: eee")
    assert len(str(error)) < 400
    assert error.log.startswith("main.c:31:")
    assert len(error.log) == MAX_LOG_CHARS


def test_a_compiler_that_crashes_blames_the_bot_and_recovers(cache):
    assert "compiler crashed" in str(refusal({"main.c": TOO_DEEP}, cache))
    assert build(TINY, cache).startswith(b"\0asm")


def test_a_compiler_that_runs_out_of_memory_blames_the_bot(cache, monkeypatch):
    monkeypatch.setattr(clangtool, "BUILD_PAGES", 1500)
    doubling = "".join(f"#define A{n + 1} A{n},A{n}\n" for n in range(30))
    error = refusal({"main.c": f"#define A0 1\n{doubling}int a[] = {{A30}};"}, cache)
    assert "out of memory" in str(error)


def test_a_header_name_too_long_for_the_disk_blames_the_bot(cache):
    assert "too long" in str(refusal({"main.c": f'#include "{"a" * 300}"'}, cache))


def test_the_meters_name_is_refused(cache):
    name = metering.REMAINING.decode()
    source = f'int puts(const char*);\nint main(void) {{ puts("{name}"); }}'
    assert name in str(refusal({"main.c": source}, cache))


def test_an_oversized_wasm_is_refused(cache):
    source = "volatile char a[65 << 20] = {1};\nint main(void) { return a[0]; }"
    assert "over the limit of 64 MiB" in str(refusal({"main.c": source}, cache))


def test_a_path_outside_the_folder_is_never_written(cache, tmp_path):
    assert "not a plain path" in str(refusal({f"{tmp_path}/main.c": ""}, cache))
    assert not list(tmp_path.iterdir())


def test_a_bot_that_cannot_start_is_refused(cache):
    source = "volatile char a[60 << 20];\nint main(void) { return a[0]; }"
    assert "48 MiB" in str(refusal({"main.c": source}, cache))


def test_a_python_syntax_error_names_its_line(cache):
    with pytest.raises(BadBot) as caught:
        build(bot({"main.py": "import p", "p.py": "a = 1\nb = = 2\n"}, "python"), cache)
    assert places(caught.value) == [("p.py", 2)]
