import io
import random
import subprocess
import sys
import zipfile
from collections import UserDict
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st
from unswbc import init, submit
from unswbc.project import Project

from gatekeeper.games.bots import BadBot, unpack
from gatekeeper.games.unswbc.upload import MAX_FILES, MAX_SOURCE_BYTES, MAX_ZIP_BYTES, upload
from tests.games.unswbc.bot_files import as_windows_saves, bot, write

PATHS = ["a.h", "A.H", "src/b.c", "src/deep/c.h", ".git/d.c", ".unswbc-build/e.c", "out/f.c", "é g"]
PATTERNS = ["*", "*.h", "*.c", "src/*", "c.h", "?.[ch]", "**/*.h", "./a.h", "src"]


@given(st.lists(st.sampled_from(PATTERNS)), st.sampled_from(["", '\noutput = "./out/"']))
def test_the_files_are_those_that_the_toolkit_zips(tmp_path_factory, patterns, output):
    files = bot(
        {path: path for path in ["main.c", *PATHS]}, "C", f"{['main.c', *patterns]}{output}"
    )
    folder = tmp_path_factory.mktemp("bot")
    write(files, folder)
    project = Project.from_dir(folder)
    project.collect_sources()
    assert upload(files) == unpack(submit._zip(project))


def test_files_that_are_not_included_are_never_read():
    read = set()

    class Lazy(UserDict):
        def __getitem__(self, path):
            read.add(path)
            return super().__getitem__(path)

    upload(Lazy(bot({"main.c": "", "replays/big": ""}, include='["*.c"]')))
    assert read == {"bot.toml", "main.c"}


def test_a_manifest_saved_on_windows_reads_the_same():
    files = bot({"main.c": "", "notes": ""}, include='["*.c"]')
    files["bot.toml"] = as_windows_saves(files["bot.toml"])
    assert set(upload(files)) == {"bot.toml", "main.c"}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"main.c": b""}, "has no bot.toml"),
        ({"bot.toml": b"[project\n"}, "not valid TOML.*line 1"),
        ({"bot.toml": b"a = " + b"[" * 9000}, "not valid TOML"),
        ({"bot.toml": b"a = " + b"9" * 9000}, "not valid TOML"),
        ({"bot.toml": "[project]".encode("utf-16")}, "Save it as UTF-8"),
        ({"bot.toml": b"#" * 70_000}, "over 64 KiB"),
        ({"bot.toml": b""}, r"no \[project\]"),
        (bot({}, "rust"), "no language"),
        (bot({}, include='"*.c"'), "no list"),
        (bot({"main.py": "", ".old/main.c": ""}), r"no C or C\+\+ source"),
        (bot({"src/main.py": ""}, "py"), "needs a main.py"),
        (bot({"-main.c": ""}), "read it as an option"),
        (bot({"@main.c": ""}), "read it as an option"),
        (bot({"../main.c": ""}), "not a plain path"),
        (bot({"/main.c": ""}), "not a plain path"),
        (bot({"a\n.c": ""}), "cannot be printed"),
        (bot({"\udce9.c": ""}), "cannot be printed"),
        (bot({"a" * 300 + ".c": ""}), "over 255 bytes"),
        (bot({f"{n}.c": "" for n in range(MAX_FILES)}), "2,001 files"),
    ],
)
def test_a_folder_that_cannot_be_used_says_why(files, message):
    with pytest.raises(BadBot, match=message):
        upload(files)


def test_size_limits_name_the_largest_file():
    with pytest.raises(BadBot, match=r"32 MiB.*w\.h"):
        upload(bot({"main.c": "", "w.h": bytes(MAX_SOURCE_BYTES)}))
    with pytest.raises(BadBot, match=r"contest takes at most.*w\.bin"):
        upload(bot({"main.c": "", "w.bin": random.Random(0).randbytes(MAX_ZIP_BYTES)}))
    assert "w.bin" in upload(bot({"main.c": "", "w.bin": bytes(MAX_ZIP_BYTES + 1)}))


@given(st.dictionaries(st.sampled_from(PATHS[:4]), st.binary(max_size=300), max_size=4))
def test_the_size_limit_is_that_of_the_real_zip(contents):
    files = bot({"main.c": "int a;" * 99, **contents}, include='["*"]')
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for path in files:
            archive.writestr(path, files[path])
    limit = "gatekeeper.games.unswbc.upload.MAX_ZIP_BYTES"
    with patch(limit, buffer.tell()):
        assert upload(files) == files
    with patch(limit, buffer.tell() - 1), pytest.raises(BadBot, match=f"{buffer.tell():,} bytes"):
        upload(files)


def test_the_toolkits_c_template_is_told_to_include_its_header(tmp_path, monkeypatch):
    monkeypatch.setenv("UNSWBC_NO_WARM", "1")
    init.create("c", str(tmp_path / "bot"), force=False)
    with pytest.raises(
        BadBot, match=r'helper\.c:1: `unswbc submit` would leave helper\.h out.* Add "\*\.h"'
    ):
        upload({path.name: path.read_bytes() for path in (tmp_path / "bot").iterdir()})


def test_a_header_left_out_is_found_through_other_headers():
    files = {"src/main.c": '#include "a.h"', "src/a.h": '\n#include "../w.inc"', "w.inc": ""}
    with pytest.raises(BadBot, match=r"src/a\.h:2: .* would leave w\.inc out"):
        upload(bot(files, include='["*.c", "*.h"]'))


@pytest.mark.parametrize(
    "main", ['#ifdef LOCAL\n#include "a.h"\n#endif', '// #include "a.h"', "#include <a.h>"]
)
def test_a_header_that_the_build_may_not_need_can_stay_out(main):
    assert "a.h" not in upload(bot({"main.c": main, "a.h": ""}, include='["*.c"]'))


def test_reading_sources_does_not_load_the_runtime():
    code = (
        "import sys; from gatekeeper.games.unswbc import comments, switches, upload;"
        "sys.exit('wasmtime' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
