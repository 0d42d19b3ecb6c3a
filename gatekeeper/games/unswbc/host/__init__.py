"""Plays games exactly as `unswbc run --sandbox` does, in a fraction of the time."""
