"""The interactive bandit game, "Play it yourself"."""
