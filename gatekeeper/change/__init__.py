"""Turning what a user or a pull request names into a plan, in which every input is a hash."""
