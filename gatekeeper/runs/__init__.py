"""Pinning a change, and taking it through its gates on an executor."""
