"""Bar heights for a miniature histogram of an arm."""

from __future__ import annotations

import numpy as np

from csb_engine.model.arms import Histogram

_MAX_BARS = 10


def compute_bar_heights(histogram: Histogram, low: float, high: float) -> list[float]:
    """Return heights in [0, 1] for evenly spaced bars from ``low`` to ``high``.

    Rewards on a coarse grid, such as star ratings, get one bar each.
    """
    rewards, span = np.array(histogram.rewards), high - low or 1
    min_spacing = np.diff(rewards).min(initial=span)
    bar_count = round(min(_MAX_BARS - 1, span / min_spacing)) + 1
    heights = np.bincount(
        np.rint((rewards - low) / span * (bar_count - 1)).astype(int), histogram.weights, bar_count
    )
    return [float(height) for height in heights / heights.max()]
