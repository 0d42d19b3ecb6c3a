"""The gates. Each answers one question from the pinned rules and the games' records alone."""
