"""Session files, experiment files and their migrations."""
