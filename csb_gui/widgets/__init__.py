"""Shared widgets, each with the workarounds for Qt's default behaviour in one place."""
