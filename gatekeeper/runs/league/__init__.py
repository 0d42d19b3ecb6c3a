"""A repository's league: who is in it, playing it, and scoring it or a file of battles."""
