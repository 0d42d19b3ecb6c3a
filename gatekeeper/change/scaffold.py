"""Writing a repository's first policy, a registration or a KPI's file. Each is checked first."""

import difflib
import json
import os
import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from gatekeeper.change.bots import main_bot, read_bot, read_upload, versions_among
from gatekeeper.change.kpis import KPIS_FOLDER, name_problem
from gatekeeper.change.tree import Tree
from gatekeeper.change.versions import in_order, lines_of_versions
from gatekeeper.change.workspace import Checkout
from gatekeeper.errors import BadInput
from gatekeeper.games import kaggle
from gatekeeper.games.bots import BadBot
from gatekeeper.games.kpis import OwnKpi
from gatekeeper.games.protocol import Game
from gatekeeper.gates.registration import CHANGES_FOLDER, GAINS, Registration
from gatekeeper.policy.loading import POLICY_PATH, presets
from gatekeeper.reading.document import Document, read_document
from gatekeeper.wording import listed, unknown

EARLIER_VERSIONS = 3
POLICY_OPENING = """\
# The rules that a change to the bot must pass. They are read from the base branch,
# so a pull request cannot loosen its own gate. To read them as sentences, with
# their cost: gatekeeper policy explain
version: 1"""
_POLICY_CLOSING = """\
# An edit to a bot that this file does not name is refused. To leave some unjudged:
# ungated: [experiments/*]

# Anything that the preset sets can be changed here, for example:
# maps: [bundled, maps/*.map, {generate: 10}]"""


def write_policy(here: Checkout, preset: str, bot: Path | None) -> tuple[Path, str]:
    """Write the first policy. Return its path, and a phrase that says what it gates."""
    if preset not in presets():
        raise BadInput(f"--preset: {unknown('preset', preset, presets())}")
    root, tree = here.repository.root, here.repository.working_tree()
    refuse_overwriting(root / POLICY_PATH)
    game = here.workspace.game
    manifest, folders = game.manifest, tree.folders_with(game.manifest)
    if not folders and any(map(tree.folders_with, kaggle.MAIN_FILES)):
        raise BadInput(
            f"There is no {manifest} in the repository, and a bot for UNSW Battlecode needs one "
            "that Git does not ignore. For a Kaggle agent, add --game kaggle:NAME."
        )
    named = os.path.relpath(bot.resolve(), root) if bot else None
    lines = {k: line for k, line in lines_of_versions(folders).items() if named in (None, *line)}
    versions = in_order(it for line in lines.values() for it in line)
    folder = named or (versions[-1] if versions else main_bot(game, tree))
    if manifest not in tree.landing.files(folder):
        missing = unknown("bot", folder, folders)
        raise BadInput(f"--bot: {missing} A bot has a {manifest} that Git does not ignore.")
    try:
        read_upload(game, tree, folder)
    except BadBot as error:
        raise BadInput(f"The bot in {folder}/ cannot be used yet: {error}") from error
    if not lines:
        text = policy_file(preset, folder, [other for other in folders if other != folder])
        place = "the top folder" if folder == "." else f"{folder}/"
        return create_file(root / POLICY_PATH, text), f"the bot in {place}"
    # The opponents are the newest version of each line, and then the earlier versions.
    others = [*(line[-1] for line in lines.values()), *versions[::-1]]
    usable = (it for it in dict.fromkeys(others) if it != folder and _is_usable(game, tree, it))
    rivals = [*islice(usable, EARLIER_VERSIONS)]
    text = versions_policy_file(preset, named, [*lines], rivals)
    gated = f"the {len(versions)} versions in {listed([*lines])}, each judged against its parent"
    return create_file(root / POLICY_PATH, text), gated


def _is_usable(game: Game, tree: Tree, folder: str) -> bool:
    try:
        read_upload(game, tree, folder)
    except BadBot:
        return False
    return True


def write_registration(
    here: Checkout,
    name: str,
    switches: Sequence[str],
    kpi: str | None,
    kind: str | None,
    pattern: str | None,
    classes: Sequence[str],
) -> tuple[Path, str | None]:
    """Write a registration. Return its path, and a warning if its switch or pattern is in doubt."""
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise BadInput(f"'{name}' cannot be a file's name. Use letters, digits and dashes.")
    if not kpi and not kind:
        raise BadInput("Name the KPI that the change moves with --kpi, or claim none: --kind fix.")
    text = registration_file(switches, kpi, kind or "feature", pattern, classes)
    path = here.repository.root / CHANGES_FOLDER / f"{name.removesuffix('.yaml')}.yaml"
    document = Document(path.name, read_document(path.name, text.encode()).data, {})
    registration = document.validate(Registration, document.data)
    tree = here.repository.working_tree()
    terms, pinner, warnings = here.reader.working(tree), here.workspace.pinner, []
    document.refuse(terms.claim_problems(registration, pinner.game))
    doubt = _misspelling(pattern or "", [*pinner.game.losses.patterns, *terms.policy.patterns])
    newest = versions_among(tree.folders_with(pinner.game.manifest), terms.policy)[::-1]
    for folder in main_bot(pinner.game, tree, terms.policy), *terms.policy.other_bots, *newest:
        try:
            read_bot(pinner, tree, folder, registration.switched("on"))
        except BadBot as error:
            warnings.append(str(error))
        else:
            return create_file(path, text), doubt
    return create_file(path, text), " ".join(filter(None, [warnings[0], doubt]))


def _misspelling(pattern: str, known: Sequence[str]) -> str | None:
    """Any text may describe the losses, but a review counts only the fixes that name a pattern."""
    typed = pattern.strip().lower()
    if typed in known or not difflib.get_close_matches(typed, known, cutoff=0.9):
        return None
    return f"Reviews will not count this fix, since it has the {unknown('pattern', typed, known)}"


def write_kpi(root: Path, name: str, game: Game, others: Sequence[OwnKpi]) -> Path:
    assert game.own_kpis
    if problem := name_problem(name, game, others):
        raise BadInput(f"--new: {problem}.")
    return create_file(root / KPIS_FOLDER / f"{name}.py", game.own_kpis.starter(name))


def create_file(path: Path, text: str) -> Path:
    """Write a new file, and return its path from the current folder."""
    refuse_overwriting(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return Path(os.path.relpath(path))


def refuse_overwriting(path: Path) -> None:
    if path.exists():
        raise BadInput(f"{os.path.relpath(path)} is already there. Edit it, or delete it first.")


def yaml_scalar(text: str) -> str:
    """Write text as YAML. Anything unusual gets JSON's quotes, which keep it text."""
    is_word = re.fullmatch(r"[A-Za-z][\w./ -]*\w", text)
    plain = is_word and text.lower() not in ("true", "false", "null")
    return text if plain else json.dumps(text, ensure_ascii=False)


def _listed(names: Sequence[str]) -> str:
    joined = ", ".join(map(yaml_scalar, names))
    return f"[{joined}]" if names[1:] else joined


def _switches(typed: Sequence[str]) -> str:
    """Write switches as YAML. Each is typed as NAME or NAME=ON."""
    if not any("=" in switch for switch in typed):
        return _listed(typed)
    settings = (
        f"{yaml_scalar(name)}: {on if re.fullmatch(r'-?[0-9.]+', on) else yaml_scalar(on or 'on')}"
        for name, _, on in (switch.partition("=") for switch in typed)
    )
    return f"{{{', '.join(settings)}}}"


def policy_file(preset: str, bot: str, other_bots: Sequence[str]) -> str:
    panel = ", ".join(map(yaml_scalar, other_bots[:4])) or "sparring/grazer"
    return f"""\
{POLICY_OPENING}
extends: {preset}
bot: {yaml_scalar(bot)}

# The bot always plays the baseline itself. Self-play misleads, so add others:
# opponents:
#   panel: [{panel}]
#   earlier: [{{path: {yaml_scalar(bot)}, ref: v1.0}}]

{_POLICY_CLOSING}
"""


def versions_policy_file(
    preset: str, bot: str | None, patterns: Sequence[str], rivals: Sequence[str]
) -> str:
    return f"""\
{POLICY_OPENING}
extends: {preset}

# A new version is judged against the one that it was made from.
versions: {_listed(patterns)}

# Studies and releases follow the version with the highest number, unless you name one.
{f"bot: {yaml_scalar(bot)}" if bot else "# bot: FOLDER"}

# A version always plays its parent. Self-play misleads, so it plays these too.
opponents: {f"{{earlier: {_listed(rivals)}}}" if rivals else "{}"}

{_POLICY_CLOSING}
"""


def registration_file(
    switches: Sequence[str],
    target: str | None,
    kind: str = "feature",
    pattern: str | None = None,
    classes: Sequence[str] = (),
) -> str:
    def line(key: str, value: str | None, example: str, meaning: str) -> str:
        return f"{f'{key}: {value}' if value else f'# {key}: {example}':<38}  # {meaning}\n"

    text = line(
        "pattern", pattern and yaml_scalar(pattern), "queen killed head-on", "what goes wrong"
    )
    text += line("kind", kind, "", "or retune, fix, revert, refactor...")
    if kind != "refactor" or switches:
        text += line("switch", _switches(switches), "AVOID_HEADS", "off must equal the baseline")
    if kind in GAINS or target:
        text += line("target", target and yaml_scalar(target), "score", "the KPI that must move")
        text += line("classes", _listed(classes), "[confined]", "where it must move")
    return text
