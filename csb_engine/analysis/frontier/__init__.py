"""The frontier: cross-validated costs and rewards of single arms, mixes, routing and cascades.

Inside this package, rewards are normalised to run from 0 (the worst) to 1 (the best).
"""
