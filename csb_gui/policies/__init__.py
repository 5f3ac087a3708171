"""The commands for user policy files."""
