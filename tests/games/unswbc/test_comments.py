import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatekeeper.demo.examples import example
from gatekeeper.games.unswbc.comments import without_comments
from tests.games.unswbc.bot_files import as_windows_saves, bot


def same(path, first, second):
    language = "python" if path.endswith(".py") else "c++"
    one, other = (without_comments(bot({path: text}, language)) for text in (first, second))
    return one == other


@pytest.mark.parametrize(
    ("path", "first", "second"),
    [
        ("a.cpp", "int a;\nint b;", "// why\nint a; // it's so\n\n/* one\ntwo */\n  int b;\n"),
        ("a.h", "f(1, 2);", "f(/* a */ 1, /* b */2 /* c */);"),
        ("a.h", '#include "b.h"\nint a;', '#include "b.h" // why\n\nint a;'),
        ("a.h", '"a"\n"b"', '"a" // why\n  "b"'),
        ("a.c", "int a;", "// on \\\nand on\nint a;"),
        ("a.c", "n = 1'000;", "n = 1'000; // it's big"),
        ("a.py", "if a:\n  f(1, 2)", "# why\nif a:  # so\n\n    f(1,  # one\n      2)\n#"),
    ],
)
def test_comments_and_blank_lines_do_not_count(path, first, second):
    assert same(path, first, second)


@pytest.mark.parametrize(
    ("path", "first", "second"),
    [
        ("a.c", 's = "// a";', 's = "// b";'),
        ("a.c", 's = "a  b";', 's = "a b";'),
        ("a.c", 'c = \'"\'; s = "//a";', 'c = \'"\'; s = "//b";'),
        ("a.cpp", 's = R"(\n\n" // a)";', 's = R"(\n\n" // b)";'),
        ("a.c", "#include <a//b.h>", "#include <a//c.h>"),
        ("a.c", "a+/**/+b", "a++b"),
        ("a.c", "#define F (x)", "#define F(x)"),
        ("a.c", "#define A 1\nint b;", "#define A 1 int b;"),
        ("a.c", "#define A \\\n\nint b;", "#define A \\\nint b;"),
        ("a.py", "s = f'{a = }'", "s = f'{a=}'"),
        ("a.py", "s = '# a'", "s = '# b'"),
        ("a.py", "s = '''\n\n'''", "s = '''\n'''"),
        ("a.py", "if a:\n  b\n  c", "if a:\n  b\nc"),
        ("a.py", "s = ('a", "s = ('b"),
        ("weights.txt", "1 // 2", "1 // 3"),
    ],
)
def test_anything_else_counts(path, first, second):
    assert not same(path, first, second)


@given(st.sampled_from(["forager", "forager_py", "rammer"]), st.randoms(), st.booleans())
def test_commenting_a_real_bot_changes_nothing(name, random, on_windows):
    files = example(name)
    path = random.choice(sorted(path for path in files if not path.startswith("helper")))
    lines = files[path].splitlines(keepends=True)
    mark = b"#" if path.endswith((".py", ".toml")) else b"//"
    lines.insert(random.randrange(len(lines)), b"\n%b it's a \"note\n" % mark)
    edited = as_windows_saves(b"".join(lines)) if on_windows else b"".join(lines)
    assert without_comments(files | {path: edited}) == without_comments(files)


@pytest.mark.parametrize("path", ["weights.h", "weights.py"])
def test_generated_weights_are_data_whatever_their_line_endings(path):
    weights = "1,\n" * 200_000
    assert same(path, weights, weights.replace("\n", "\r\n"))
    assert not same(path, weights, weights + "\n")
