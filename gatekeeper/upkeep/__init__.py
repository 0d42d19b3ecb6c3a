"""Examining an installation, and clearing out what is old."""
