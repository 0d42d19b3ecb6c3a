"""The life of a pull request, from its event to its concluded check."""
