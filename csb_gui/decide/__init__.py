"""The Decide view: a real decision, with its verdict, its evidence and its log."""
