"""What Gatekeeper needs from a game, and the games that it knows."""
