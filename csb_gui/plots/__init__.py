"""On-screen rendering of charts."""
