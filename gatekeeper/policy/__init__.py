"""The maintainers' policy and the author's registration."""
