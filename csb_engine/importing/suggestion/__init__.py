"""Propose an import specification, and list the choices in it that are guesses."""
