"""The open experiment, with its results, history and view state."""
