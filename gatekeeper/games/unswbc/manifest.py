"""A bot's bot.toml: its language, and which files belong to it."""

import posixpath
import tomllib
from fnmatch import fnmatchcase
from typing import NamedTuple

from unswbc.project import BUILD_DIR_NAME, LANGUAGES

from gatekeeper.games.bots import BadBot, Files

MANIFEST = "bot.toml"
MAX_MANIFEST_BYTES = 64 * 1024


class Manifest(NamedTuple):
    language: str
    """The toolkit's name for it: "c", "cpp" or "python"."""
    include: tuple[str, ...]
    output: str

    def includes(self, path: str) -> bool:
        """As in the toolkit, a pattern may match the whole path or the bare name."""
        if path.startswith(f"{self.output}/"):
            return False
        names = path, posixpath.basename(path)
        return any(fnmatchcase(name, pattern) for pattern in self.include for name in names)


def read_manifest(files: Files) -> Manifest:
    project = _project_table(files)
    language = LANGUAGES.get(str(project.get("language")).lower())
    if language is None:
        raise BadBot(
            f"{MANIFEST} names no language that the contest builds. "
            'Under [project], set language = "c++", "c" or "python".'
        )
    include = project.get("include")
    if not isinstance(include, list):
        raise BadBot(
            f"{MANIFEST} has no list of the bot's files. "
            'Under [project], add one such as include = ["*.cpp", "*.hpp"].'
        )
    output = posixpath.normpath(str(project.get("output", BUILD_DIR_NAME)))
    return Manifest(language, tuple(map(str, include)), output)


def _project_table(files: Files) -> dict[str, object]:
    if MANIFEST not in files:
        raise BadBot(f"The bot's folder has no {MANIFEST}. `unswbc init` writes one.")
    contents = files[MANIFEST]
    if len(contents) > MAX_MANIFEST_BYTES:
        raise BadBot(f"{MANIFEST} is over {MAX_MANIFEST_BYTES // 1024} KiB. Shorten it.")
    try:
        project = tomllib.loads(contents.decode("utf-8-sig")).get("project")
        str(project)  # This raises ValueError for a number that is too long to print.
    except UnicodeDecodeError:
        raise BadBot(f"{MANIFEST} is not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise BadBot(f"{MANIFEST} is not valid TOML: {error}. Mend it and try again.") from None
    if not isinstance(project, dict):
        raise BadBot(f"{MANIFEST} has no [project] table. Add one with `language` and `include`.")
    return project
