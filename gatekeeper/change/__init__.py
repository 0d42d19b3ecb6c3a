"""From what a user or a pull request names to a plan that holds only hashes."""
