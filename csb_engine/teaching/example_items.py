"""Invented trials of five fictional language models on shared questions. None of it is real."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from csb_engine.utils.array_types import FloatArray

if TYPE_CHECKING:
    import pandas as pd

EXAMPLE_TRIALS_TITLE = "invented trials"
# The mean cost in dollars per question, and the accuracy over all questions.
EXAMPLE_MODELS = {
    "nano": (0.0002, 0.62),
    "mini": (0.0008, 0.79),
    "medium": (0.003, 0.9),
    "large": (0.01, 0.92),
    "flagship": (0.04, 0.96),
}
# The number of questions, their mean difficulty in standard deviations, and their relative length.
_SEGMENTS = {
    "small talk": (200, -1.3, 0.4),
    "look-up": (250, -0.6, 0.7),
    "summary": (200, 0.0, 1.6),
    "code": (200, 0.7, 1.4),
    "mathematics": (150, 1.2, 1.0),
}
_ATTEMPT_NOISE = 0.8  # the standard deviation of the difficulty that is specific to one model
# The probability that the production check accepts a wrong answer, and a correct one.
_ACCEPTANCE_RATES = 0.3, 0.96


def _scale_to_mean(values: FloatArray, mean: float) -> FloatArray:
    return values * (mean / float(values.mean()))


def build_example_trials() -> pd.DataFrame:
    """Return one trial of each model on each of 1,000 questions, the same on every call.

    The columns are ``item``, ``segment``, ``name``, ``reward``, ``cost`` and ``accepted``. A
    question's difficulty and length are shared among the models, so their failures are correlated.
    """
    import pandas as pd

    rng = np.random.default_rng(0)
    sizes, mean_difficulties, mean_lengths = map(np.array, zip(*_SEGMENTS.values(), strict=True))
    segment_indices = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    item_count = len(segment_indices)
    difficulties = rng.normal(mean_difficulties[segment_indices])
    lengths = mean_lengths[segment_indices] * rng.lognormal(0, 0.4, item_count)
    frames = []
    for name, (mean_cost, accuracy) in EXAMPLE_MODELS.items():
        attempt_difficulties = rng.normal(difficulties, _ATTEMPT_NOISE)
        rewards = (attempt_difficulties <= np.quantile(attempt_difficulties, accuracy)).astype(int)
        costs = _scale_to_mean(lengths * rng.lognormal(0, 0.2, item_count), mean_cost)
        is_accepted = rng.random(item_count) < np.array(_ACCEPTANCE_RATES)[rewards]
        columns = {
            "item": [f"q{number:04}" for number in range(1, item_count + 1)],
            "segment": np.array(list(_SEGMENTS))[segment_indices],
            "name": name,
            "reward": rewards.astype(float),
            "cost": costs,
            "accepted": is_accepted.astype(float),
        }
        frames.append(pd.DataFrame(columns))
    return pd.concat(frames).sort_values("item", kind="stable", ignore_index=True)
