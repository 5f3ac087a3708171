"""Charts as plain values, drawn by both the window and the figure renderer."""
