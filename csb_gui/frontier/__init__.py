"""The Frontier view: what mixing, routing and cascading would save."""
