"""Does the bot keep within its points and memory when the game is at its hardest?"""

NAME = "cpu"
