"""The result views: Curves, Learning, Compare and History."""
