"""Statistics of simulation results. Their text and tables are in ``reporting``."""
