"""A round robin of bots: its games, its scores and its ratings."""
