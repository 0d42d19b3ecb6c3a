# Head to head against the baseline, for automated tuning. It merges a -35 Elo
# change 8% of the time, a neutral one 47% and a +35 Elo one 90%.
version: 1

# A change without a registration is taken as a fix, which claims no gain.
registration: optional

# Eleven maps of every class, from both sides, twice: 44 games a batch.
maps:
  - arena
  - athena
  - autarky
  - Colosseum
  - default
  - default_small
  - devil
  - dilemma
  - portals
  - stronghold
  - trophy

# Accepts at 29, 51, 73 or 89 wins, and rejects at 15, 37, 59 or 88.
# For the same errors from a fifth fewer games:
#   sprt: {test: triangular, alpha: 0.13, games: 360}
sprt:
  test: truncated
  elo: [-30, 30]
  alpha: 0.1
  batch: 44
  games: 176
