"""The true arms and their draws, regret, plans, results and replay."""
