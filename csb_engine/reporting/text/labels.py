"""Lookup of settings by label, and the user's label overrides for publication."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping

from csb_engine.analysis.paired_differences import group_across_horizons
from csb_engine.simulation.plan import ResolvedSetting, SimulationPlan
from csb_engine.simulation.quantities import QUANTITIES
from csb_engine.utils.errors import InputError, format_suggestion
from csb_engine.utils.formatting import format_exact
from csb_engine.utils.number_parsing import parse_number
from csb_engine.utils.validation import format_invalid_value

# Replacement text by original text: a whole label such as “UCB, 2 arms”, or one of its parts.
LabelOverrides = Mapping[str, str]
_LABEL_SEPARATOR = ", "


def format_csv_label(label: str) -> str:
    """Return ``label`` with the generated text in ASCII, which decodes the same in any locale."""
    return label.replace(", θ = ", ", theta = ").replace("’s mean", "'s mean")


def split_label(label: str) -> list[str]:
    return label.split(_LABEL_SEPARATOR)


def get_common_label(resolved_settings: Iterable[ResolvedSetting]) -> str:
    """Return the comma-separated parts that all labels of ``resolved_settings`` contain."""
    first_parts, *other_labels = (
        split_label(resolved_setting.label) for resolved_setting in resolved_settings
    )
    return _LABEL_SEPARATOR.join(
        part for part in first_parts if all(part in other_parts for other_parts in other_labels)
    )


def list_renameable_labels(texts: Iterable[str]) -> list[str]:
    """Return the first parts shared by several ``texts``, such as a policy, then each text once."""
    unique_texts = list(dict.fromkeys(filter(None, texts)))
    prefix_counts = Counter(split_label(text)[0] for text in unique_texts)
    return list(
        dict.fromkeys(
            [
                *(part for part, occurrence_count in prefix_counts.items() if occurrence_count > 1),
                *unique_texts,
            ]
        )
    )


def apply_label_overrides(text: str, labels: LabelOverrides) -> str:
    """Return ``text`` replaced whole or part by part. An empty replacement removes a part."""
    if text in labels:
        return labels[text]
    return _LABEL_SEPARATOR.join(
        filter(None, (labels.get(part, part) for part in split_label(text)))
    )


def check_labels(
    plan: SimulationPlan, labels: LabelOverrides, extra_labels: Iterable[str] = ()
) -> None:
    """Raise ``InputError`` if ``labels`` has an unknown key or a value that is not text.

    The known keys are the labels of the settings and quantities, ``extra_labels``, and their parts.
    """
    texts = [resolved_setting.label for resolved_setting in plan.resolved_settings]
    texts += [
        *extra_labels,
        "Round",
        "Horizon",
        *(text for quantity in QUANTITIES for text in (quantity.title, quantity.axis_label)),
    ]
    valid_labels = dict.fromkeys([*texts, *(part for text in texts for part in split_label(text))])
    for old_label, new_label in labels.items():
        if old_label not in valid_labels:
            suggestion = format_suggestion(str(old_label), valid_labels)
            raise InputError(f"There is no label “{old_label}” to rename. {suggestion}", "labels")
        if not isinstance(new_label, str):
            raise InputError(
                f"The new label for “{old_label}” must be text, "
                f"got {format_invalid_value(new_label)}.",
                "labels",
            )


def find_settings_by_name(plan: SimulationPlan, name: str, field: str) -> list[int]:
    """Return the indices of the settings labelled ``name``, or else with it as a part or policy.

    Raises:
        InputError: If no setting matches. Its ``field`` is ``field``.
    """
    resolved_settings = plan.resolved_settings
    matches = [
        setting_index
        for setting_index, resolved_setting in enumerate(resolved_settings)
        if name in (resolved_setting.label, format_csv_label(resolved_setting.label))
    ] or [
        setting_index
        for setting_index, resolved_setting in enumerate(resolved_settings)
        if name == resolved_setting.setting.policy.name
        or {*split_label(name)} <= {*split_label(resolved_setting.label)}
    ]
    if not matches:
        suggestion_text = format_suggestion(
            name, [resolved_setting.label for resolved_setting in resolved_settings]
        )
        raise InputError(f"There is no setting “{name}”. {suggestion_text}", field)
    return matches


def list_baselines(plan: SimulationPlan) -> dict[int, str]:
    """Return the selectable baselines' labels by setting index, one for all horizons of each."""
    return {
        group[0]: get_common_label(plan.resolved_settings[index] for index in group)
        for group in group_across_horizons(plan)
    }


def find_baseline_index(plan: SimulationPlan, name: str | None) -> int:
    """Return the index of the first setting that matches ``name``, or 0 if ``name`` is None."""
    return 0 if name is None else find_settings_by_name(plan, name, "against")[0]


def format_exact_percent(fraction: float) -> str:
    """Return ``fraction`` as a percentage, unless that would parse to a different value."""
    text = f"{100 * fraction:.12g}%"
    return text if parse_number(text) == fraction else format_exact(fraction)
