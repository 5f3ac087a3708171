"""Migration of older session formats. No other module knows about them.

Each step converts the unvalidated document and arrays, in place, to the next format.
"""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from csb_engine.model.arms import Histogram
from csb_engine.model.experiment import Experiment
from csb_engine.model.objective import BEST
from csb_engine.persistence.session.arrays import ResultArrays, get_checked_array
from csb_engine.persistence.session.experiment_records import decode_experiment, decode_histogram
from csb_engine.persistence.session.policy_records import (
    UNKNOWN_SOURCE_HASH,
    restore_policy_registry,
)
from csb_engine.persistence.session.schema import (
    SCRIPTED_VIEW_KEY,
    ExperimentRecord,
    HistogramRecord,
    PolicyRecord,
)
from csb_engine.simulation.quantities import COST_REGRET, QUANTITIES, REWARD_REGRET
from csb_engine.simulation.run_statistics import STATISTICS, compute_skewness
from csb_engine.simulation.settings import Setting, expand_settings
from csb_engine.utils.array_types import FloatArray, RecordArray

JsonObject = dict[str, Any]

# The fields of the record arrays in formats 1 and 2.
_CHOICE_FIELDS = [
    *((name, "<i8") for name in ("round", "action", "cheap", "dear")),
    ("dear_share", "<f8"),
]
_RUN_FIELDS = [(name, "<f8") for name in ("cost_regret", "reward_regret", "total_cost")]
_TALLY_FIELDS = [("pulls", "<i8"), ("total", "<f8"), ("squares", "<f8")]
_FORMAT_1_STATE_FIELDS = [("level", "<i4"), ("mark", "<i4")]
_FORMAT_2_BATCH_FIELDS = [("batch_start", "<i8"), ("batch_end", "<i8")]

_FORMAT_1_BUILTIN_POLICIES = {"eager", "ucb", "hoeffding", "thompson", "etc", "pe"}
# The field of format 1's tallies that stored each slot of ``Policy.state_limits``.
_FORMAT_1_FIELD_BY_STATE_SLOT = {"level": "level", "status": "mark", "threshold_check": "mark"}

# Format 2's names, and format 3's.
_RENAMED_ARRAYS = {"runs": "run_totals", "choices": "selections", "states": "policy_states"}
_RENAMED_FIELDS = {
    "round": "completed_rounds",
    "action": "action_index",
    "cheap": "low_cost_arm",
    "dear": "high_cost_arm",
    "dear_share": "mixture_weight",
    "pulls": "pull_count",
    "total": "reward_sum",
    "squares": "sum_of_squares",
}
_RENAMED_HISTORY_KEYS = {"results": "result_index", "pinned": "is_pinned", "hidden": "is_hidden"}
_RENAMED_VIEW_KEYS = {
    "hidden": "hidden_labels",
    "band": "band_kind",
    "reward": "reward_key",
    "setting": "setting_index",
    "run": "run_index",
    "truth": "show_true_means",
    "regret": "regret_key",
    "swept": "compare_plot_key",
    "baseline": "baseline_index",
}


def migrate_format_1(document: JsonObject, arrays: list[ResultArrays]) -> None:
    """Convert a session of version 1.0 to format 2."""
    _rename_adaptive_to_eager(document)
    _coerce_arm_types(document)
    histograms = _decode_histograms(document)
    for record, result_arrays in zip(document["results"], arrays, strict=True):
        experiment = decode_experiment(msgspec.convert(record, ExperimentRecord), histograms)
        record["policies"] = _infer_policy_records(experiment)
        record["former_rules"] = True
        _split_state_arrays(result_arrays, experiment, _expand_settings(experiment, record))
    document["format"] = 2


def migrate_format_2(document: JsonObject, arrays: list[ResultArrays]) -> None:
    """Convert a session of version 2.0 to format 3."""
    _coerce_arm_types(document)
    histograms = _decode_histograms(document)
    for record, result_arrays in zip(document["results"], arrays, strict=True):
        record["experiment"] = {key: record.pop(key) for key in ("parameters", "arms")}
        record["point_count"] = record.pop("points")
        experiment_record = msgspec.convert(record["experiment"], ExperimentRecord)
        experiment = decode_experiment(experiment_record, histograms)
        settings = _expand_settings(experiment, record)
        has_changed_rules = record.pop("former_rules") and _have_rules_changed(settings)
        record["is_resumable"] = not has_changed_rules
        record["thresholds"] = [
            _resolve_threshold(experiment, setting, has_changed_rules) for setting in settings
        ]
        result_arrays["skewness"] = _compute_latest_skewness(
            result_arrays, experiment, settings, record["point_count"]
        )
        for name in ("choices", "tallies"):
            dtype = result_arrays[name].dtype
            fields = [(_RENAMED_FIELDS.get(key, key), dtype[key]) for key in dtype.names or ()]
            result_arrays[name] = result_arrays[name].view(fields)
        _rename_keys(result_arrays, _RENAMED_ARRAYS)
    for entry in document["history"]:
        _rename_keys(entry, _RENAMED_HISTORY_KEYS)
    _rename_keys(document["view"], _RENAMED_VIEW_KEYS)
    # Version 1.0 set no flag, and version 2.0 added none when it saved such a file in place.
    # Only their windows saved more view state than the playhead.
    if document["view"].keys() <= {"playhead"}:
        document["view"][SCRIPTED_VIEW_KEY] = True
    document["current_result_index"] = document.pop("current")
    document["last_result_number"] = _infer_last_result_number(document["history"])
    document["format"] = 3


# The step that reads each format.
MIGRATIONS = {1: migrate_format_1, 2: migrate_format_2}


def _rename_keys(mapping: dict[str, Any], new_names: dict[str, str]) -> None:
    for old_name in mapping.keys() & new_names.keys():
        mapping[new_names[old_name]] = mapping.pop(old_name)


def _coerce_arm_types(document: JsonObject) -> None:
    """Convert values that formats 1 and 2 stored as an API user typed them, as 1 for True."""
    document["histograms"] = [
        [
            [*map(float, rewards)],
            [*map(float, weights)],
            bool(counted),
            *(int(n) for n in count if n),
        ]
        for rewards, weights, counted, *count in document["histograms"]
    ]
    for record in (document["experiment"], *document["results"]):
        for arm in record["arms"]:
            arm["cost"] = None if arm["cost"] is None else float(arm["cost"])
            arm["included"], arm["modified"] = bool(arm["included"]), bool(arm["modified"])


def _decode_histograms(document: JsonObject) -> list[Histogram]:
    records = msgspec.convert(document["histograms"], list[HistogramRecord])
    return [decode_histogram(record) for record in records]


def _expand_settings(experiment: Experiment, result_record: JsonObject) -> list[Setting]:
    policy_records = msgspec.convert(result_record["policies"], dict[str, PolicyRecord])
    return expand_settings(experiment, restore_policy_registry(policy_records))


def _rename_adaptive_to_eager(document: JsonObject) -> None:
    """Give version 1.0's ``adaptive`` policy its current name, in settings and hidden labels."""
    for record in (document["experiment"], *document["results"]):
        for sweep in record["parameters"]["settings"]:
            names = sweep["policy"] if isinstance(sweep["policy"], list) else [sweep["policy"]]
            sweep["policy"] = ["eager" if name == "adaptive" else name for name in names]
    if isinstance(labels := document["view"].get("hidden"), list):
        document["view"]["hidden"] = [re.sub(r"^Adaptive\b", "Eager", str(x)) for x in labels]


def _infer_policy_records(experiment: Experiment) -> JsonObject:
    """Return records for a script's policies, of which format 1 stored only the name and ``l``."""
    names = {name for sweep in experiment.sweeps for name in sweep.policy}
    names_with_l = {
        name for sweep in experiment.sweeps if sweep.parameters for name in sweep.policy
    }
    return {
        name: {
            "title": name,
            "source": UNKNOWN_SOURCE_HASH,
            "parameters": {"l": 1.0} if name in names_with_l else {},
            "state": {},
        }
        for name in names - _FORMAT_1_BUILTIN_POLICIES
    }


def _copy_fields(source: RecordArray, fields: list[tuple[str, str]]) -> RecordArray:
    """Return records with ``fields``, copied from ``source`` by name, or 0 if it lacks them."""
    target = np.zeros(source.shape, fields)
    for name, _ in fields:
        if name in (source.dtype.names or ()):
            target[name] = source[name]
    return target


def _split_state_arrays(
    arrays: ResultArrays, experiment: Experiment, settings: list[Setting]
) -> None:
    """Move the selections out of format 1's runs, and the policy states out of its tallies."""
    shape = len(settings), experiment.runs, len(experiment.included_arms)
    runs = get_checked_array(arrays, "runs", shape[:2], _CHOICE_FIELDS + _RUN_FIELDS)
    tallies = get_checked_array(arrays, "tallies", shape, _TALLY_FIELDS + _FORMAT_1_STATE_FIELDS)
    slot_count = max(len(setting.policy.state_limits) for setting in settings)
    states = np.zeros((*shape, slot_count), "<i4")
    for setting_index, setting in enumerate(settings):
        for slot, slot_name in enumerate(setting.policy.state_limits):
            field = _FORMAT_1_FIELD_BY_STATE_SLOT[slot_name]
            states[setting_index, ..., slot] = tallies[field][setting_index]
    arrays["runs"] = _copy_fields(runs, _RUN_FIELDS)
    arrays["choices"] = _copy_fields(runs, _CHOICE_FIELDS + _FORMAT_2_BATCH_FIELDS)
    arrays["tallies"] = _copy_fields(tallies, _TALLY_FIELDS)
    arrays["states"] = states


def _have_rules_changed(settings: list[Setting]) -> bool:
    """Return whether version 1.0 simulated any of ``settings`` differently from later versions.

    It applied a subsidy to a negative mean, and to ``pe``'s reference arm, in another way.
    """
    return any(
        setting.subsidy
        and (
            setting.objective.reward_range[0] < 0
            or (setting.policy.name == "pe" and setting.threshold != BEST)
        )
        for setting in settings
    )


def _resolve_threshold(
    experiment: Experiment, setting: Setting, use_version_1_rule: bool
) -> float | None:
    """Return the threshold that ``setting`` was simulated with, which format 2 did not store."""
    means = {arm.name: arm.mean for arm in experiment.included_arms}
    if use_version_1_rule and setting.objective.is_threshold_learned:
        reference_mean = replace(setting.objective, subsidy=0).resolve_threshold(means)
        return None if reference_mean is None else (1 - setting.subsidy) * reference_mean
    return setting.objective.resolve_threshold(means)


def _compute_latest_skewness(
    arrays: ResultArrays, experiment: Experiment, settings: list[Setting], point_count: int
) -> FloatArray:
    """Return the skewness array, which format 2 did not store.

    The runs' totals give the regrets' skewness at each setting's latest round. The rest is 0.
    """
    curves_shape = len(settings), len(QUANTITIES), len(STATISTICS), point_count
    curves = get_checked_array(arrays, "curves", curves_shape, "<f8")
    runs = get_checked_array(arrays, "runs", (len(settings), experiment.runs), _RUN_FIELDS)
    skewness = np.zeros((len(settings), len(QUANTITIES), point_count))
    for setting_index, setting in enumerate(settings if point_count else ()):
        latest_point = np.count_nonzero(arrays["rounds"][:point_count] <= setting.horizon) - 1
        for regret in (COST_REGRET, REWARD_REGRET):
            mean, sd = curves[setting_index, regret.channel_index, :2, -1]
            skewness[setting_index, regret.channel_index, latest_point:] = compute_skewness(
                runs[setting_index][regret.key], mean, sd
            )
    return skewness


def _infer_last_result_number(history: list[JsonObject]) -> int:
    """Return the highest N among the names “Result N”, or the entry count if that is higher."""
    matches = (re.match(r"Result (\d{1,9})", entry["name"]) for entry in history)
    return max([len(history), *(int(match[1]) for match in matches if match)])
