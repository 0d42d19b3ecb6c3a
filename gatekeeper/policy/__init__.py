"""The maintainers' policy: its keys, and how it is loaded, explained and compared."""
