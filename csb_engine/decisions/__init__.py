"""Real decisions: the outcome log, confidence sequences, and the stopping and sampling rules."""
