"""Who plays whom, where and on which seeds, and the results that games lead to."""
