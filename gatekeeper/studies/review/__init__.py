"""Ranking the ways in which a bot loses."""
