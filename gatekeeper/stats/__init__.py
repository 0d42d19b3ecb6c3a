"""Estimates and tests over plain numbers."""
