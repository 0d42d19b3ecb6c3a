"""A tiny scripted game for four: each bot runs its skill plus a roll, and seat 0 has a start."""

from tests.games.command import dice

PLAY = """\
seed=$1 result=$2
shift 2
luck=$((seed % 1000003)) seat=0 ranks= kpis= faults=
for bot; do
  read skill _ < "$bot/skill"
  luck=$(((luck * luck + 7 * seat + 1) % 1000003))
  run=$((skill + luck % 60 + (seat == 0) * 20))
  kpi="{\\"run\\": $run}"
  if [ $skill = 13 ]; then
    run=0 kpi=null faults="$faults, {\\"seat\\": $seat, \\"kind\\": \\"crash\\"}"
  fi
  ranks="$ranks, $((1000 - run))" kpis="$kpis, $kpi" seat=$((seat + 1))
done
echo "{\\"ranks\\": [${ranks#,}], \\"kpis\\": [${kpis#,}], \\"faults\\": [${faults#,}],
  \\"digest\\": \\"$ranks\\"}" > "$result"
"""
POLICY = """\
game:
  manifest: skill.txt
  files: game
  players: 4
  build: [sh, game/build.sh, {source}, {switches}, {artifact}]
  play: [sh, game/play.sh, {seed}, {result}, {bots}]
  kpis: {run: higher}
bot: bot
opponents: {panel: [rival, crasher]}
census:
  confirm: {twins: 80}
  rules:
    - improves: target
    - no_worse: {metric: score, by: 100 elo}
"""
BOOST = dice.BOOST | {".gatekeeper/changes/boost.yaml": "switch: BOOST\ntarget: score\n"}


def files(policy=POLICY):
    return {
        dice.POLICY_PATH: policy,
        "game/build.sh": dice.BUILD,
        "game/play.sh": PLAY,
        "bot/skill.txt": "20\n",
        "rival/skill.txt": "30\n",
        "crasher/skill.txt": "13\n",
    }
