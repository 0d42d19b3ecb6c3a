"""Examining an installation, backing it up, and clearing out what is old."""
