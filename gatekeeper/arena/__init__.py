"""Who plays whom, on which maps and seeds, and the results that the games lead to."""
