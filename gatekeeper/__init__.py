"""Tells whether a change to a game bot is real and safe to ship."""
