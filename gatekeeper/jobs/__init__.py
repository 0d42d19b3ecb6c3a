"""Doing jobs: the steps that ask for them, the loop, and the processes that run them."""
