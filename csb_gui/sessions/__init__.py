"""Opening, saving and recovery of sessions."""
