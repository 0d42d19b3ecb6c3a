"""Finds the switches and knobs in a bot's files, and rewrites their values.

Python, JSON and TOML are read here. A game adds another language by implementing `Code`.
"""
