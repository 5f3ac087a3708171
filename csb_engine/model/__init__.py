"""Arms, histograms, actions and experiments, and edits to them."""
