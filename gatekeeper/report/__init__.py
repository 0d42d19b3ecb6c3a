"""Renderings of a run's report."""
