# A first answer in minutes, with nothing configured. It uses small maps and few
# games, so it only shows that a change costs less than 100 Elo.
version: 1

# A change without a registration is taken as a fix, which claims no gain.
registration: optional

maps:
  - arena
  - Colosseum
  - default_small
  - stripes
  - devil
  - dilemma
  - portals
  - tower_defense
  - trophy
  - weakhold

equivalence:
  twins: 20

census:
  confirm: {twins: 120}
  rules:
    - improves: target  # the KPI that the registration names
    - no_worse: {metric: score, by: 100 elo}
    - no_harm: score

# A short look at the CPU: the unit limit under sonar flooding.
cpu:
  max_points: 95M
  max_memory: 40MiB
  scenarios: [worst64]
  rounds: 12
