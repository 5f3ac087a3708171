"""The logic, text and charts of the game, the lesson and presentation mode."""
