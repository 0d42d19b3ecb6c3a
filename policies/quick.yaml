# A first answer in minutes, with nothing configured. It plays few maps and few
# games, so it only shows that a change costs less than 100 Elo.
version: 1

# A change without a registration is taken as a fix, which claims no gain.
registration: optional

# Two maps of each class.
maps:
  - arena          # bed_rich
  - devil
  - Colosseum      # confined
  - trophy
  - stripes        # portal_maze
  - portals
  - default        # open
  - autarky
  - athena         # very_large
  - ouroboros

equivalence:
  twins: 20

census:
  confirm: {twins: 160, look_every: 100}
  rules:
    - improves: target  # the KPI that the registration names
    - no_worse: {metric: score, by: 100 elo}
    - no_harm: {metric: score, per: [class]}

# A short look at the CPU: the unit limit under sonar flooding.
cpu:
  max_points: 95M
  max_memory: 40MiB
  scenarios: [worst64]
  rounds: 12
