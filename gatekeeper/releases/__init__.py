"""Releases, the ladder battles that they played, and their trials."""
