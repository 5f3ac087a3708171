"""Presentation mode: full-screen plots under a headline, sized for a projector."""
