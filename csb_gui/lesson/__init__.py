"""The ten-minute lesson."""
