"""Users' policies: Python files that define ``score(arm, problem)``."""
