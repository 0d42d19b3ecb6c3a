"""What a policy means, what it costs, and what a change to it would do."""
