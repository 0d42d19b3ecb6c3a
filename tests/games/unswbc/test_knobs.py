"""Knobs in structs, objects, dicts and data files, and the definitions that are in effect."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatekeeper.games.bots import BadBot
from gatekeeper.games.unswbc.build import build
from tests.games.unswbc.bot_files import (
    as_windows_saves,
    bot,
    list_switches,
    read_switch,
    set_switches,
)

# Each form has @ where the value in effect stands, and 7 for any that is not.
KNOBS = "struct K { bool wide = false; int side = 7; };\n"
NESTED = "struct S { int depth = 7; };\n"
IN_CPP = [
    ("P.side", "struct K { int side = @; }; inline constexpr K P{};"),
    ("P.side", "struct K { int a{1}, side{@}; }; const K P;"),
    ("P.side", "constexpr struct { int side = @; } P;"),
    ("P.side", KNOBS + "constexpr K P{.side = @};"),
    ("P.side", KNOBS + "constexpr K P{.wide{true}, .side{@}};"),
    ("P.side", KNOBS + "constexpr K P = {true, /* why */ @};"),
    ("P.side", KNOBS + "constexpr auto P = K{.side = @}; constexpr K Q{};"),
    ("P.side", KNOBS + "using L = K; constexpr L P{false, @};"),
    ("P.side", "struct B { int side = @; }; struct K : B { int a = 7; }; constexpr K P{};"),
    ("P.side", "struct K { int side = 7; constexpr K() : side(@) {} }; constexpr K P;"),
    ("P.side", "struct K {\n#ifdef L\nint side = 7;\n#else\nint side = @;\n#endif\n}; K const P;"),
    ("P.a.depth", NESTED + "struct K { S a{@}, b; }; constexpr K P{};"),
    ("P.a.depth", NESTED + "struct K { S a{7}; }; constexpr K P{.a = {.depth = @}};"),
    ("P.a.depth", "struct K { struct { int depth = @; } a; }; constexpr K P{};"),
    ("b::P.side", KNOBS + "namespace a { constexpr K P{}; } namespace b { constexpr K P{0, @}; }"),
    (
        "b::P.side",
        "namespace a { struct K { int side = 7; }; }\n"
        "namespace b { struct K { int side = @; }; constexpr K P{}; }",
    ),
]
IN_CPP_VARIABLES = [
    ("P.side", "struct K { int side = @; }; K P; struct D { int side; } d; void f() { d.side++; }"),
    ("P.side", "struct K { int a[2]; int side; } P{{7, 7}, @};"),
    ("K::side", "struct K { int side = @; }; K P, Q;"),
    ("p.side", "struct K { int side = @; }; class Bot { K p; }; int f() { Bot bot; }"),
    ("p.side", "struct K { int side = @; }; const K& knobs() { static K p; return p; }"),
]
IN_C = [
    ("P.side", "struct K { int class, side; }; static const struct K P = {7, @};"),
    ("P.side", "typedef struct { int a, side; } K; K P = {.side = @, .a = 7}; K *q = &P;"),
    ("P.a.depth", "struct S { int depth; }; struct K { struct S a; } P = {.a.depth = @};"),
]
DATACLASS = "from dataclasses import dataclass, field\n@dataclass(frozen=True)\n"
FIELDS = DATACLASS + "class K:\n    wide: bool = False\n    side: int = 7\n"
IN_PYTHON = [
    ('P["side"]', 'P = {"wide": 7, "side": @}'),
    ('P["side"]', "P = {'side': 7, **{}, 'side': @}"),
    ('P["side"]', "P: dict = dict(wide=7, side=@)\nQ = dict(side=7)\nQ['side'] += 1"),
    ('P["side"]', "P: dict\nP = {'side': @}\nfirst, *rest = 1, 2"),
    ('P["a"]["depth"]', 'P = {"a": dict(depth=@), "b": {"depth": 7}}'),
    ("P.side", "from types import SimpleNamespace\nP = SimpleNamespace(side=@)"),
    ("P.side", DATACLASS + "class K:\n    side: int = @\nP = K()"),
    ("P.side", DATACLASS + "class K:\n    side: int = field(default=@)\nP = K()"),
    ("P.side", FIELDS + "P = K(side=@)\nQ = K()"),
    ("P.side", FIELDS + "P = K(True, @)"),
    ("P.side", "class B:\n    side = @\nclass K(B): pass\nP = K()"),
    ("P.side", "class K:\n    side = 7\n    def __init__(self):\n        self.side = @\nP = K()"),
    ("P.side", "class K:\n    def __init__(self, n=@):\n        self.side = n\nP = K()"),
    (
        "P.side",
        "class K:\n    def __init__(self, a, *, n=7):\n        self.side = n\nP = K(7, n=@)",
    ),
    (
        "P.a.side",
        DATACLASS + "class S:\n    side: int = @\n"
        "@dataclass\nclass K:\n    a: S = field(default_factory=S)\nP = K()",
    ),
]


def one_file(path, text):
    return bot({path: text}, "python" if path.endswith(".py") else "c++")


def at(text, value):
    return text.replace("@dataclass", "\0").replace("@", str(value)).replace("\0", "@dataclass")


def knob_of(expression):
    return expression.replace('["', ".").replace('"]', "")


FORMS = [("main.cpp", *form) for form in IN_CPP + IN_CPP_VARIABLES]
FORMS += [("main.c", *form) for form in IN_C]
FORMS += [("main.py", knob_of(read), f"{text}\nseen = {read}\n") for read, text in IN_PYTHON]


@pytest.mark.parametrize("saved", [bytes, as_windows_saves])
@pytest.mark.parametrize(("path", "name", "text"), FORMS)
def test_only_the_value_in_effect_changes(path, name, text, saved):
    old, new = (one_file(path, saved(at(text, value).encode())) for value in (3, 12))
    assert read_switch(old, name) == 3
    assert set_switches(old, {name: 12}) == new
    assert 3 in [switch.value for switch in list_switches(old)]


def test_the_compiler_sees_every_value_that_was_set(cache):
    forms = [
        (f"n{n}::{name}", f"namespace n{n} {{\n{it}\n}}\n") for n, (name, it) in enumerate(IN_CPP)
    ]
    # Only a constant expression can be asserted, and `const K P;` is none.
    forms = [(name, at(text, 3)) for name, text in forms if "constexpr" in text]
    values = {name: 20 + number for number, (name, _) in enumerate(forms)}
    checks = "".join(f"static_assert({name} == {value});\n" for name, value in values.items())
    source = "".join(text for _, text in forms) + checks + "int main() {}"
    assert build(set_switches(one_file("main.cpp", source), values), cache)


@given(st.sampled_from(IN_PYTHON), st.integers(-(10**9), 10**9) | st.floats(-1e9, 1e9))
def test_python_reads_the_value_that_was_set(form, value):
    read, text = form
    files = one_file("main.py", f"{at(text, 3)}\nseen = {read}\n")
    module = {"__name__": __name__}
    exec(set_switches(files, {knob_of(read): value})["main.py"], module)
    assert module["seen"] == value


CONDITIONS = ['__has_include("there.h")', '__has_include("absent.h")', "__wasm__", "LEVEL > 1"]
CONDITIONS += ["defined(LOCAL)", "!defined(X)", "__cplusplus >= 202002L", "INT_MAX > 40000"]


@pytest.mark.parametrize("shift", range(0, len(CONDITIONS), 3))
def test_the_macro_that_is_set_is_the_one_that_the_compiler_uses(shift, cache):
    conditions = CONDITIONS[shift:] + CONDITIONS[:shift]
    overrides = "".join(f"#if {it}\n#undef X\n#define X 7\n#endif\n" for it in conditions)
    main = (
        f"#include <limits.h>\n#define LEVEL 1\n{overrides}static_assert(X == 5);\nint main() {{}}"
    )
    assert build(set_switches(bot({"main.cpp": main, "there.h": ""}), {"X": 5}), cache)


@pytest.mark.parametrize("overridden", [True, False])
def test_an_override_counts_only_if_its_file_is_there(overridden):
    default = "#ifndef X\n#define X 0\n#endif\n"
    main = f'#if __has_include("mine.inc")\n#include "mine.inc"\n#endif\n{default}int a = X;'
    files = bot({"main.cpp": main} | ({"mine.inc": default} if overridden else {}))
    edited = set_switches(files, {"X": True})
    assert [path for path in files if files[path] != edited[path]] == [
        "mine.inc" if overridden else "main.cpp"
    ]


@pytest.mark.parametrize("values", [{"X": 5, "FAST": True}, {"FAST": True, "X": 5}])
def test_one_switch_decides_which_definition_of_another_is_set(values):
    text = "#define FAST {}\n#if FAST\nconst int X = {};\n#else\nconst int X = 2;\n#endif\n"
    before, after = (one_file("main.c", text.format(*pair)) for pair in [(0, 1), (1, 5)])
    assert set_switches(before, values) == after


@pytest.mark.parametrize(
    ("path", "name", "text", "reason"),
    [
        ("a.c", "X", "#ifdef LOCAL\n#define X 1\n#endif", "a.c:2: .*the compiler does not read"),
        ("a.c", "X", '#define X 1\n\n#include "b.h"', "a.c:3: 'b.h' file not found"),
        ("a.cc", "P.side", KNOBS + "K P;\nvoid f() { P.side = 2; }", "a.cc:1, a.cc:3: .*2 places"),
        ("a.cc", "P.side", KNOBS + "K P;\nvoid f(K& k) { k.side++; }", "2 places"),
        ("a.cc", "P.side", KNOBS + "K P;\nvoid f() { P = load(); }", "2 places"),
        ("a.cc", "P.side", KNOBS + "K P;\nvoid f() { scan(&P.side); }", "2 places"),
        ("a.cc", "P.side", "struct K { int side = 1; K() { side = 2; } }; const K P;", "2 places"),
        ("a.cc", "P.side", "struct K { int side = 1; K(); }; K::K() : side(2) {} K P;", "2 places"),
        ("a.cc", "P.side", KNOBS + "const K P, Q;", "shares this default with Q.side.*as K::side"),
        ("a.cc", "K::side", KNOBS + "const K P{.side = 2};", "No object takes this default"),
        ("a.cc", "K::side", KNOBS + "int a = f(K{true, 2});", "No object takes this default"),
        ("a.cc", "P.side", KNOBS + "const K P = load();", "in the initialiser of P"),
        ("a.cc", "P.side", "struct K { int a[2], side = 1; }; K P{1, 2, 3};", "not defined"),
        ("a.cc", "P.side", "struct K { std::array<int, 2> a; int side; } P{1, 2};", "not defined"),
        ("a.cc", "P.side", KNOBS + "K P;\nvoid f(int K::*field) { P.*field = 2; }", "2 places"),
        (
            "a.cc",
            "P.side",
            "struct K { int side = 1; K() { load(); } void load() { side = 2; } }; const K P;",
            "2 places",
        ),
        ("a.cc", "P.sides", KNOBS + "const K P;", r"Did you mean P.side\?"),
        ("a.cc", "DEPTH", "", "`constexpr int DEPTH = 5;`"),
        ("main.py", "DEPTH", "", "`DEPTH = 5`"),
        ("main.py", "P.side", "P = {'side': 1}\nP['side'] = 2\nf(P)", "2 places"),
        ("main.py", "P.side", "P = {'side': 1}\ndef f(k):\n    P[k] = 2", "2 places"),
        ("main.py", "P.side", "P = {'side': 1}\nP.update(more)\nf(P)", "2 places"),
        ("main.py", "P.side", "P = {'side': 1}\nP |= more\nf(P)", "2 places"),
        ("main.py", "P.side", "P = {'side': 1}\nP = load()\nf(P)", "2 places"),
        ("main.py", "P.side", "P = {'side': 1, **more}\nf(P)", "is replaced here"),
        ("main.py", "P.side", "P = {'side': 1, 'a': 2}\nf(P['a'])", "Nothing reads"),
        ("main.py", "P.side", FIELDS + "P = K()\nsetattr(P, key, 2)\nf(P.side)", "2 places"),
        ("main.py", "P.side", FIELDS + "P = K(**more)\nf(P.side)", "not defined"),
        (
            "main.py",
            "P.side",
            FIELDS + "class L(K):\n def __init__(self): super().__init__(side=2)\nP = L()\nP.side",
            "not defined",
        ),
        ("main.py", "K.side", FIELDS + "P = K(side=2)\nf(P.side)", "No object takes"),
        ("main.py", "main.X", "X = 1\nfrom mine import X\nf(X)", "2 places"),
    ],
)
def test_a_value_that_may_not_be_in_effect_is_refused(path, name, text, reason):
    files = one_file(path, text)
    with pytest.raises(BadBot, match=reason):
        set_switches(files, {name: 5})


def test_an_integer_member_takes_no_fraction():
    with pytest.raises(BadBot, match="whole numbers"):
        set_switches(one_file("a.cc", KNOBS + "const K P{.side = 2};"), {"P.side": 0.5})


DATA = {
    "main.py": "load('params.json', 'cfg/more.toml')",
    "params.json": '{"search": {"depth": 3, "wide": false},\n "mode": "slow", "list": [1]}',
    "cfg/more.toml": "a.rate = 0.5 # why\n[search]\nmax-depth = 1_0\nb = {mode = 'slow'}\n",
    "other.json": '{"depth": 1}',
}


def test_values_in_json_and_toml_are_set_in_place():
    values = {"search.depth": 4, "search.wide": True, "mode": 'a "b" #c'}
    values = {f"params.json:{key}": value for key, value in values.items()}
    values |= {"cfg/more.toml:a.rate": 2, "cfg/more.toml:search.max-depth": 3}
    edited = set_switches(bot(DATA, "python"), values | {"cfg/more.toml:search.b.mode": "fast"})
    assert json.loads(edited["params.json"]) == {
        "search": {"depth": 4, "wide": True},
        "mode": 'a "b" #c',
        "list": [1],
    }
    toml = 'a.rate = 2.0 # why\n[search]\nmax-depth = 3\nb = {mode = "fast"}\n'
    assert edited["cfg/more.toml"].decode() == toml


@pytest.mark.parametrize(
    ("name", "value", "reason"),
    [
        ("params.json:search.dept", 1, "Did you mean params.json:search.depth"),
        ("param.json:mode", 1, "Did you mean params.json"),
        ("params.json:list", 1, "no number, boolean or string"),
        ("params.json:search.depth", "deep", "cannot be text"),
        ("params.json:mode", True, "neither on nor off"),
        ("other.json:depth", 2, "Nothing reads"),
        ("bot.toml:project.language", "c", "no JSON or TOML file"),
    ],
)
def test_a_value_in_a_data_file_is_refused_with_the_cause(name, value, reason):
    with pytest.raises(BadBot, match=reason):
        set_switches(bot(DATA, "python"), {name: value})


def test_the_list_has_each_value_once_under_a_name_that_sets_it():
    header = f"#ifndef K_H\n#define K_H\n#define RATE 0.5\n{KNOBS}constexpr K P{{true}};\n#endif"
    main = '#include "k.h"\nstruct S { int n = 0; } s;\nvoid f() { const int m = s.n++; }'
    files = bot({"main.cpp": main, "k.h": header, "unused.h": "#define Y 1"})
    assert [tuple(dict(switch).values()) for switch in list_switches(files)] == [
        ("RATE", 0.5, "k.h", 3),
        ("P.side", 7, "k.h", 4),
        ("P.wide", True, "k.h", 5),
    ]
