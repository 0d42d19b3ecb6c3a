# The full method, for every pull request of a team that takes its bot seriously.
version: 1

# Each change says beforehand what it is for.
registration: required

# Every map of the installed toolkit, pinned by content in each run.
maps: bundled

# Where the switch-off build has another SHA-256, its games must be identical.
equivalence:
  replays: true
  twins: 48

census:
  # Fixed seeds, on every push. It only stops what is clearly bad or inert.
  screen: {twins: 72}
  # Fresh seeds, which alone decide. Sizes are rounded up to whole laps of the maps.
  confirm: {twins: 480, look_every: 120}
  rules:
    - improves: target  # the KPI that the registration names
    - no_worse: {metric: score, by: 50 elo}
    - no_harm: {metric: score, per: [class, set]}
    - self_play: 55%    # where the target is score, a smaller edge is no gain

# Whenever the shipped bot changes. If yours never splits, add `never_splits: true`.
cpu:
  max_points: 95M
  max_memory: 40MiB

# Fresh maps for each attempt. If your bot feeds by giving no action, add
# `silent_deaths: {marker: TEXT}`, a cap such as `25`, or `allowed`.
unseen:
  maps: 50
