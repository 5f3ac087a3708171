"""The SQLite file of a decision."""
