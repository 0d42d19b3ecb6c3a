"""Optimising a bot's knobs on paired seeds."""
