"""Bandit policies: their declaration, the built-ins, users' files and the compiled kernels."""
