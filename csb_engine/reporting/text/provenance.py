"""Attribution and limitations of the built-in data sets."""

from __future__ import annotations

from collections.abc import Sequence

from csb_engine.model.arms import Arm
from csb_engine.model.builtin_arms import JULIA_TASK_COUNT, load_builtin_arms

_MOVIELENS_CITATION = (
    "Ratings by MovieLens’s users, collected by GroupLens: F. Maxwell Harper and Joseph A. "
    "Konstan, “The MovieLens Datasets: History and Context”, ACM TiiS 5(4), 2015, "
    "doi:10.1145/2827872."
)
_JULIA_CITATION = (
    "Language models’ results from the Julia LLM Leaderboard, "
    "github.com/svilupp/Julia-LLM-Leaderboard (August 2024, MIT licence)."
)
DATA_ATTRIBUTION = f"{_MOVIELENS_CITATION} {_JULIA_CITATION}"
_DATASET_NOTES = {
    "movielens-1m": "Exact rating counts of MovieLens 1M. Of the built-in costs, three follow "
    "from the paper and 15 are fitted to its results.",
    "movielens-25m": "Published means of MovieLens 25M, with approximate histograms. The "
    "built-in costs are those fitted for 1M; IMAX’s is invented.",
    "iclr-movielens": "The 0/1 arms and random costs of Juneja, Joe-Wong and Yağan (ICLR 2025), "
    "from the genre means of MovieLens 25M.",
    "julia-llms": "Real results of 10,616 Julia coding attempts: the share of unit tests passed, "
    "and the mean dollars an attempt at the prices of the time. The models did not all get the "
    f"same prompts. The attempts repeat only {JULIA_TASK_COUNT} tasks, so the counts are no "
    "evidence about other tasks.",
}


def describe_data_source(arms: Sequence[Arm]) -> str:
    """Return the note and citation of the built-in table that most ``arms`` come from, or "".

    The note says which values are exact, fitted or approximate.
    """
    arm_signatures = {(arm.name, arm.histogram.mean) for arm in arms}
    for table_name, note in _DATASET_NOTES.items():
        if (
            len(arm_signatures & {(arm.name, arm.mean) for arm in load_builtin_arms(table_name)})
            > len(arms) / 2
        ):
            return (
                f"{note} {_JULIA_CITATION if table_name == 'julia-llms' else _MOVIELENS_CITATION}"
            )
    return ""
