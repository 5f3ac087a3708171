"""Size limits of experiments and input."""

MAX_HORIZON = 10**10
MAX_RUNS = 100_000
MAX_ARM_COUNT = 1_000
MAX_ACTIONS = 2_000_000
MAX_SETTINGS = 200
MAX_POINTS = 1_000_000
MAX_ROWS = 50_000_000
MAX_MEMORY_BYTES = 4 * 2**30
# Squares of costs and rewards, summed over the longest horizon, must stay finite.
MAX_MAGNITUDE = 1e100
