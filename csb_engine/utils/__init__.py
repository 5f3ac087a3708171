"""Errors, limits, number formatting, atomic writes and random numbers."""
