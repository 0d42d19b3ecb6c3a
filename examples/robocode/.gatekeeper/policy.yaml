version: 1

game:
  manifest: robot.txt  # holds the robot's class name
  files: [game/*.py]
  build: [python3, game/build.py, "{source}", "{switches}", "{artifact}"]
  play: [python3, game/play.py, "{a}", "{b}", "{map}", "{seed}", "{result}", "{replay}"]
  kpis:
    bullet_damage: higher
  maps:
    open: [fields/classic.battle]
    tight: [fields/pit.battle]
  limits: {seconds: 120, memory: 1GiB}

bot: robot
opponents:
  panel: [samples/crazy, samples/spinbot, samples/walls]

equivalence: {twins: 8}
census:
  confirm: {against: [panel], twins: 80}
  rules:
    - improves: target
    - no_worse: {metric: points_share, by: 0.05}
    - no_harm: {metric: points_share, per: [class]}
