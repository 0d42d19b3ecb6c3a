"""The forager's switches and tuning values."""

# Split off a child whenever the team is short of dragons.
SPLIT = True

MAX_DRAGONS = 2
SPLIT_LENGTH = 6
CHILD_LENGTH = 3
LAST_SPLIT_ROUND = 60

# What a step is worth. The dragon takes the best one.
PEARL_PULL = 10  # for each tile nearer to a pearl
DEAD_END_COST = 500  # for a tile with no way on
PORTAL_COST = 200  # for a step whose far side is out of sight
WANDER = 4  # at most, by chance, so that dragons do not circle
