"""Bringing arms in."""
