"""A tiny scripted game: each bot adds its skill to a roll of the dice."""

from pathlib import Path

from gatekeeper.games.access import Access
from gatekeeper.games.command.game import CommandGame
from gatekeeper.policy.loading import load_policy
from gatekeeper.reading.document import read_document
from gatekeeper.settings import Settings

POLICY_PATH = ".gatekeeper/policy.yaml"
BUILD = """\
read skill remark < "$1/skill.txt"
case $skill in *[!0-9]*) echo "skill.txt: '$skill' is not a number"; exit 1;; esac
grep -q '"BOOST": true' "$2" && skill=$((skill + 40))
extra=$(sed -n 's/.*"EXTRA": \\([0-9]*\\).*/\\1/p' "$2")
echo "$((skill + ${extra:-0})) $remark" > "$3/skill"
"""
PLAY = """\
read a _ < "$1/skill"
read b _ < "$2/skill"
read faces < "$3"
luck=$(($4 % 1000003 + NOISE))
x=$((a + (luck * luck + 7) % 10007 % faces))
y=$((b + (luck * luck * 31 + luck) % 10009 % faces))
winner=null faults=
[ $x -gt $y ] && winner='"A"'
[ $y -gt $x ] && winner='"B"'
[ $a = 13 ] && faults='{"side": "A", "kind": "crash", "detail": "unlucky"}'
printf 'dice of %s\\nA rolls %s\\nB rolls %s\\n' $faces $x $y > "$6"
printf '{"winner": %s, "points": {"A": %s, "B": %s}, "faults": [%s],
  "kpis": {"A": {"pips": %s}, "B": {"pips": %s}}}' $winner $x $y "$faults" $x $y > "$5"
"""
POLICY = """\
game:
  manifest: skill.txt
  files: game
  build: [sh, game/build.sh, {source}, {switches}, {artifact}]
  play: [sh, game/play.sh, {a}, {b}, {map}, {seed}, {result}, {replay}]
  kpis: {pips: higher}
  maps: {narrow: maps/sixty.txt, wide: maps/wide/*}
bot: bot
opponents: {panel: rival}
equivalence: {twins: 8}
census:
  confirm: {twins: 80}
  rules:
    - improves: target
    - no_worse: {metric: score, by: 100 elo}
"""
BOOST = {
    "bot/switches.json": '{"BOOST": true}',
    ".gatekeeper/changes/boost.yaml": "switch: BOOST\ntarget: pips\n",
}


def files(noise="0", policy=POLICY):
    """`noise` is shell arithmetic that is added to the seed."""
    return {
        POLICY_PATH: policy,
        "game/build.sh": BUILD,
        "game/play.sh": PLAY.replace("NOISE", noise),
        "maps/sixty.txt": "60\n",
        "maps/wide/ninety.txt": "90\n",
        "bot/skill.txt": "20\n",
        "rival/skill.txt": "30\n",
    }


def counting(tally: Path):
    """Noise that differs in every game, and leaves a line for each in a file, if unconfined."""
    return f"$(echo >> {tally}; wc -l < {tally}) * 7919"


def access(unconfined=""):
    return Access.of_user(Settings()).model_copy(update={"unconfined": unconfined})


def scripted(script, section="", granted=None):
    granted = granted or access()
    return CommandGame(definition(script, section, granted), granted)


def definition(script, section="", granted=None):
    """Of a game whose build and play commands both run the script."""
    text = f"""\
game:
  manifest: bot.txt
  files: run.sh
  build: [./run.sh, {{source}}, {{switches}}, {{artifact}}]
  play: [./run.sh, {{result}}, {{replay}}, "--seed={{seed}}", "two words; $HOME"]
  {section}
sprt: {{}}
"""
    document = read_document("policy.yaml", text.encode())
    contents = {"run.sh": f"#!/bin/sh\n{script}\n".encode()}
    return load_policy(document).game.define(document, lambda _: contents, granted)
