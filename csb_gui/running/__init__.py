"""Simulation playback: run, pause, stop and seek."""
