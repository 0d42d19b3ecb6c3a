# The demo's policy: small maps and few games, so that it ends in minutes.
version: 1
bot: bot
opponents:
  panel: [sparring/grazer]
  aggressive: [sparring/rammer]
equivalence: {twins: 8}
census:
  confirm: {twins: 160, look_every: 80}
  rules:
    - improves: target
    - no_worse: {metric: score, by: 100 elo}
    - no_harm: score
