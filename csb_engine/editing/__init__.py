"""Edit operations on arms and experiments. Each returns a new value."""
