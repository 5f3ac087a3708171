"""The names, titles and descriptions of the bundled experiments."""

from __future__ import annotations

import tomllib
from pathlib import Path

from csb_engine.utils.paths import RESOURCES_DIRECTORY

# A one-line description of each preset, by name.
PRESET_DESCRIPTIONS = {
    "paper-arms": "Does mixing up to three genres cost less than one? The paper’s figures 1 to 6.",
    "paper-l": "What more exploring does to the two regrets. The paper’s figures 7 and 8.",
    "movielens-25m": "The paper’s first study again, on the larger data set that it names.",
    "all-policies": "Every built-in policy, side by side on common random numbers.",
    "unequal-weights": "A mix need not be half and half: what that saves, and what it risks.",
    "iclr-movielens": "Five million rounds, with a threshold that the policies have to learn.",
    "lesson-plans": "The least preparation that still brings a class to a score of 75.",
    "language-models": "Which model, or mix of models, gets 85% right at the lowest price?",
    "julia-llms": "Real models, real prices, and their test results on 14 coding tasks.",
}
PRESETS = tuple(PRESET_DESCRIPTIONS)
DEFAULT_PRESET = PRESETS[0]


def get_preset_path(name: str) -> Path:
    return RESOURCES_DIRECTORY / "presets" / f"{name}.toml"


def read_preset_title(name: str) -> str:
    """Return the title of the preset ``name``, without the cost of loading its arms."""
    return str(tomllib.loads(get_preset_path(name).read_text("utf-8"))["title"])
