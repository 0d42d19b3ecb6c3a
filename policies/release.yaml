# Everything in `standard`, and every safety gate, for a bot that goes to a tournament.
version: 1
extends: standard

# A fault fails the run even if the baseline makes it too.
old_faults: fail

# Released bots, whose code may no longer change. List a folder without its hash
# to be told it:
#   frozen: {releases/v1: SHA256}
frozen: {}

# The bot may not learn the name, text or coordinates of a known map.
generality:
  allow: []

# No changed bot passes until you name the switch that makes it burn its clock,
# and the LOG line by which it says that it fell back:
#   cpu: {fallback: {switch: BURN, marker: fb95}}
cpu:
  require_fallback: true
