import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatekeeper.games.bots import BadBot
from tests.games.unswbc.bot_files import as_windows_saves, bot, set_switches

# Each spelling has @ where the value stands, then its words for off and on.
C_SPELLINGS = [
    ("#define X @\n", "0", "1"),
    ("  #  define\tX\t(@)  // why\n", "false", "true"),
    ("#define X /* was 5 */ @", "0u", "1u"),
    ("#define X \\\n  @\n", "0", "1"),
    ("#ifndef X\n#define X @\n#endif\n", "0", "1"),
    ("#ifndef P_H\n#define P_H\n#if !defined(X)\n#define X @\n#endif\n#endif\n", "0", "1"),
    ("#define X @\n#ifndef X\n#define X 7\n#endif\n", "0", "1"),
    ("#ifndef X\n#define X 7\n#endif\n#undef X\n#define X @\n", "0", "1"),
    ("#ifndef X\n#define X 7\n#endif\n#define X @\n", "0", "1"),
    ("#ifndef X\n#define X @\n#endif\n#ifndef X\n#define X 7\n#endif\n", "0", "1"),
    ("#define X 7\n#ifdef X\n#undef X\n#endif\n#define X @\n", "0", "1"),
    ("#define X @\nint a = X;\n#undef X\n", "0", "1"),
    ("#if 0\n#define X 7\nconst int X = 7;\n#else\n#define X @\n#endif\n", "0", "1"),
    ("#ifdef L\n#define X 7\n#else\n#define X @\n#endif\n", "0", "1"),
    ("#define X @\n#ifdef L\n#undef X\n#define X 7\n#endif\n", "0", "1"),
    ("#ifdef L\n#define X 7\n#endif\n#ifndef X\n#define X @\n#endif\n", "0", "1"),
    ("#define X @\nint a = X;\n#undef X\n#define X 7\n", "0", "1"),
    ("#@ X\n#if defined(X)\nint a;\n#endif\n#undef X\n", "undef", "define"),
    ("#@ X\n#ifdef X\nint a;\n#endif\n", "undef", "define"),
    ("#ifndef X\n#@ X // why\n#endif\n", "undef", "define"),
    ("#define X\n#undef X\n#@ X\n", "undef", "define"),
    ("constexpr bool X = @;", "false", "true"),
    ("inline constexpr bool X{@};", "false", "true"),
    ("static const int X=@;", "0", "1"),
    ("static int const X = { @ };", "0", "1"),
    ("constexpr float X = @;", "0.0f", "1.0f"),
    ("struct P {\n  static constexpr bool\n    X = @; // why\n};\n", "false", "true"),
    ("class Bot { const int X = @; };", "0", "1"),
    ("constexpr int A = f(1, 2), X = @, B{3};", "0", "1"),
    ("int P::f() const { constexpr int X = @; return X == 1; }", "0", "1"),
    ("const auto f = [] { const int X = @; return X; };", "0", "1"),
    ("enum : int { A, B = 1 << 2, X = @ };", "0", "1"),
    ("void f(const int X = 3);\nconst int X = @;", "0", "1"),
    ("const int XX = 3, X_ = 4;\n#define X2 5\n#define X @\n", "0", "1"),
    ("// #define X 5\n/*\n#define X 6\n*/\n#define X @\n", "0", "1"),
    ("// a comment that goes on \\\n#define X 5\n#define X @\n", "0", "1"),
    ('auto s = "const int X = 5; \\" /*";\n#define X @\n', "0", "1"),
    ('auto s = R"x(\n#define X 5\n)" )x";\n#define X @\n', "0", "1"),
    ("int n = 1'000; char c = '\"'; const int X = @; // é\n", "0", "1"),
]
PYTHON_SPELLINGS = [
    ("X = @\nprint(X)\n", "False", "True"),
    ("X: Final[int] = @  # why\nprint(X)", "0", "1"),
    ("é = 'é'; X = @; print(X)\n", "0", "1"),
    ("class P:\n    def f(self): pass\n    X = @\nprint(P.X)\n", "False", "True"),
    ("# X = 5\n'''\nX = 6\n'''\nX = @\nprint(f'{X}')\n", "0", "1"),
    ("X = @\ndef f(X=3):\n    X = 4\n    self.X = X\ng(X=X)\n", "0", "1"),
    ("type T = int\nX = @\nprint(f'{d['a']}', X)\n", "0", "1"),
]
SPELLINGS = [("main.cpp", *row) for row in C_SPELLINGS]
SPELLINGS += [("main.py", *row) for row in PYTHON_SPELLINGS]


def switched(path, source, value, **others):
    language = "python" if path.endswith(".py") else "c++"
    return set_switches(bot({path: source, **others}, language), {"X": value})[path]


@pytest.mark.parametrize("saved", [bytes, as_windows_saves])
@pytest.mark.parametrize(("path", "text", "off_word", "on_word"), SPELLINGS)
def test_only_the_value_changes(path, text, off_word, on_word, saved):
    off, on = (saved(text.replace("@", word).encode()) for word in (off_word, on_word))
    for source in off, on:
        assert switched(path, source, True) == on
        assert switched(path, source, False) == off


@pytest.mark.parametrize(
    ("old", "value", "new"),
    [
        ("3", True, "3"),
        ("0.25f", True, "0.25f"),
        ("3", False, "0"),
        ("3", 1, "1"),
        ("0x10", 16, "0x10"),
        ("0xFF", 3, "3"),
        ("010", 10, "10"),
        ("1'000ULL", 1000, "1'000ULL"),
        ("1'000ULL", 5, "5ULL"),
        (".5f", 0.5, ".5f"),
        ("0.5f", 2, "2.0f"),
        ("1e3", -0.25, "-0.25"),
        ("2", 2.5, "2.5"),
        ("false", 1, "true"),
        ("A * (B + 1)", 4, "4"),
        ("Mode::Slow", "Mode::Fast", "Mode::Fast"),
        ('"slow"', "fast", '"fast"'),
        ("A +\n  B", 4, "4\n"),
    ],
)
def test_a_value_is_spelled_like_the_old_one(old, value, new):
    source = "constexpr auto X = {};"
    assert switched("main.cpp", source.format(old), value).decode() == source.format(new)


@pytest.mark.parametrize(
    ("source", "value", "reason"),
    [
        ("#define X Mode::Slow", True, "neither on nor off"),
        ("#define X", 3, "only be on or off"),
        ("const bool X = true;", 2, "only be on or off"),
        ("const int X = 2;", 2.5, "whole numbers"),
        ("#define X 1.0", float("nan"), "finite"),
        ("#define X 1", "1\nint y", "one value on one line"),
        ("#define X 0", "yes", "Give on or off"),
        ("#define X true", "No", "Give on or off"),
        ("#define X 1", "", "one value on one line"),
    ],
)
def test_a_value_that_would_not_mean_what_it_says_is_refused(source, value, reason):
    with pytest.raises(BadBot, match=f"main.cpp:1: The switch X .*{reason}"):
        switched("main.cpp", source, value)


def test_values_over_several_lines_keep_their_lines():
    assert switched("main.c", "#define X 1 + \\\r\n 2\r\nY", 5) == b"#define X 5\\\r\n\r\nY"
    assert switched("main.py", "X = f(\n  1,\n)\nprint(X)", 5) == b"X = (5\n\n)\nprint(X)"
    assert switched("main.py", "X = f(\n1)\nprint(X)", "a.b") == b"X = (a.b\n)\nprint(X)"


def test_the_last_override_in_the_order_of_inclusion_is_set():
    override = "#pragma once\n#undef X\n#define X 1\n"
    files = bot(
        {
            "main.cpp": '#include "z/defaults.h"\n#include "b.h"\n#include "a.h"\n',
            "z/defaults.h": '#include "knobs.h"\n',
            "z/knobs.h": "#ifndef X\n#define X 1\n#endif\n",
            "b.h": override,
            "a.h": override,
            "unused.h": override,
        }
    )
    assert set_switches(files, {"X": False}) == files | {"a.h": override.replace("1", "0").encode()}


def test_a_header_included_through_a_macro_is_found():
    files = bot({"main.c": '#define P "p.h"\n#include P\n', "p.h": "#define X 0\n#define Y 2\n"})
    assert set_switches(files, {"X": True, "Y": 30})["p.h"] == b"#define X 1\n#define Y 30\n"


@pytest.mark.parametrize(
    ("files", "places"),
    [
        ({"a.c": "#define X 1", "b.c": "\n#define X 1"}, "a.c:1, b.c:2"),
        ({"a.c": "#define X 0\nint a = X;\n#undef X\n#define X 1\nint b = X;"}, "a.c:1, a.c:4"),
        ({"a.c": "#define X 0\n#if X\n#endif\n#define X 1\nint b = X;"}, "a.c:1, a.c:4"),
        ({"a.c": "#define X 0\n#define Y X\nint a = Y;\n#define X 1\nint b = Y;"}, "a.c:1, a.c:4"),
        ({"a.c": '#define X 0\n#pragma pop_macro("X")\nint a = X;'}, "a.c:1, a.c:2"),
        ({"a.cc": "namespace a { const int X = 1; }\nconst int X = 1;"}, "a.cc:1, a.cc:2"),
        ({"main.py": "X = 0\nif a:\n    X = 1\nf(X)"}, "main.py:1, main.py:3"),
        ({"main.py": "X = 0\nif a: X += 1\nf(X)"}, "main.py:1, main.py:2"),
        ({"main.py": "X = 0\ndef f():\n    global X\n    X = 1"}, "main.py:1, main.py:3"),
        ({"main.py": "def f():\n    p.X = 1", "p.py": "X = 0"}, "main.py:2, p.py:1"),
    ],
)
def test_an_ambiguous_switch_names_each_place(files, places):
    with pytest.raises(BadBot, match=f"{places}: The switch X is set in 2 places") as refusal:
        set_switches(bot(files, "python" if "main.py" in files else "c"), {"X": True})
    assert len(refusal.value.diagnostics) == 2


SCOPED = {
    "main.cpp": """
namespace cfg {
template <class T> int f(struct S s) { return '}'; }
namespace room { constexpr int X = 11; }
namespace { template <class T> struct Shy final : Base<T> { static constexpr int X = 12; }; }
enum class Mode : int { X = 13 };
}
namespace cfg::deep::er { const int A{1}, X{14}; }
""",
    "main.py": """
class Shy:
    def f(self):
        X = 1
    class Inner:
        X = 21
    if a:
        X = 22
print(Shy.X)
""",
    "brain/__init__.py": "X = 23",
    "brain/food.py": "class P: pass\nX = 24",
}


@pytest.mark.parametrize(
    ("name", "old"),
    [
        ("cfg::room::X", 11),
        ("room::X", 11),
        ("cfg::Shy::X", 12),
        ("Mode::X", 13),
        ("deep::er::X", 14),
        ("Shy.Inner.X", 21),
        ("main.Shy.X", 22),
        ("brain.X", 23),
        ("food.X", 24),
    ],
)
def test_a_scope_tells_constants_of_one_name_apart(name, old):
    files = bot(SCOPED, "python" if "." in name else "c++")
    expected = {path: text.replace(b"%d" % old, b"99") for path, text in files.items()}
    assert set_switches(files, {name: 99}) == expected != files


@pytest.mark.parametrize("name", ["X", "cfg::X", "S::X"])
def test_a_name_that_means_no_one_constant_is_told_those_that_do(name):
    with pytest.raises(BadBot, match="cfg::room::X or cfg::Shy::X or cfg::Mode::X or cfg::deep"):
        set_switches(bot(SCOPED), {name: 99})


def test_a_scope_does_not_hide_a_reassignment():
    files = bot({"main.py": "import p as q\nq.X = 1\nf(q.X)", "p.py": "X = 0"}, "python")
    with pytest.raises(BadBot, match=r"set in 2 places.*Keep one"):
        set_switches(files, {"p.X": True})


def test_namesakes_do_not_count_as_reading_each_other():
    with pytest.raises(BadBot, match="Nothing reads"):
        set_switches(bot({"main.py": "X = 0", "p.py": "X = 0"}, "python"), {"p.X": True})


@pytest.mark.parametrize("typed", ["AVOID_HEAD", "avoid_heads"])
def test_a_missing_switch_suggests_the_nearest_name(typed):
    with pytest.raises(BadBot, match=r"is not defined.*Did you mean AVOID_HEADS\?"):
        set_switches(bot({"main.c": "#define AVOID_HEADS 1\n"}), {typed: True})


@pytest.mark.parametrize("source", ["// #define X 1", "#define X(a) a", "int X = 1;", ""])
def test_what_is_no_switch_is_missing(source):
    with pytest.raises(BadBot, match="X is not defined"):
        switched("main.c", source, True)


def test_a_field_is_not_said_to_be_absent():
    with pytest.raises(BadBot, match=r"Did you mean Params::X\?"):
        switched("main.cpp", "struct Params { bool X = true; };", False)


@pytest.mark.parametrize("main", ["", "# X\nprint('X')", "from p import X"])
def test_a_python_constant_that_nothing_reads_is_refused(main):
    with pytest.raises(BadBot, match=r"p\.py:1: Nothing reads the switch X"):
        switched("p.py", "X = 0", True, **{"main.py": main})


@pytest.mark.parametrize("main", ["import p\nf(p.X)", "from p import X as Y\nf(Y)"])
def test_a_python_constant_may_be_read_in_another_file(main):
    assert switched("p.py", "X = 0", True, **{"main.py": main}) == b"X = 1"


def test_broken_python_names_its_line():
    with pytest.raises(BadBot, match=r"main\.py:3: unindent"):
        switched("main.py", "if a:\n    X = 1\n  f(X)\n", True)


@pytest.mark.parametrize("filler", ["0.5f, ", "const a = ", "const a{", "/* ", '"', "#if A\n", " "])
def test_a_huge_header_is_read(filler):
    source = "#define X 0\n" + filler * 100_000
    assert switched("main.c", source, True).startswith(b"#define X 1\n")


@pytest.mark.proofs
@pytest.mark.parametrize("filler", ["struct ", "enum class ", "a::", ":", "{", "const int Y = 1;"])
def test_a_huge_scope_is_read(filler):
    source = "namespace " + filler * 100_000 + "{ const int X = 0; }"
    assert switched("main.cpp", source, True).endswith(b"X = 1; }")


@given(st.sampled_from([row for row in SPELLINGS if row[2] == "0"]), st.integers(-(10**9), 10**9))
def test_setting_a_number_and_then_the_old_one_restores_the_file(spelling, number):
    path, text, *_ = spelling
    source = text.replace("@", "0").encode()
    changed = switched(path, source, number)
    assert changed == text.replace("@", str(number)).encode()
    assert switched(path, changed, 0) == source


PIECES = ["X", "#define ", "#undef ", "#if ", "#else", "#endif", "const int ", "enum", "def "]
PIECES += ["class ", "namespace a"]
PIECES += ["\n", "\r\n", "\r", "/*", "*/", "//", "X = 0", "\n#define X 0", *" =;,(){}\"'\\01é\0"]


@given(st.sampled_from(["main.c", "main.py"]), st.lists(st.sampled_from(PIECES), max_size=30))
def test_any_text_keeps_its_lines_or_is_refused(path, pieces):
    source = "".join(pieces)
    try:
        lines = switched(path, source, 5).count(b"\n")
    except BadBot:
        return
    assert lines == source.count("\n")
