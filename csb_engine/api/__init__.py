"""The Python API. ``csb_engine`` exports its public names."""
