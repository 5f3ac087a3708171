"""The editors of one sweep, and the columns that they occupy."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from csb_engine.editing.experiment_edits import with_policy, with_sweep, without_unused_subsidies
from csb_engine.model.axes import (
    AXES,
    HORIZON_AXIS,
    INHERITED_AXES,
    MAX_ARMS_AXIS,
    SUBSIDY_AXIS,
    SweepAxis,
)
from csb_engine.model.experiment import DEFAULT_POLICY, Experiment, Sweep
from csb_engine.model.objective import SUBSIDY_REQUIREMENT_MESSAGE, is_known_threshold
from csb_engine.model.parameter_parsing import (
    format_values,
    parse_numbers,
)
from csb_engine.policies.policy import Policy
from csb_engine.policies.registry import POLICIES
from csb_engine.simulation.settings import (
    check_sweep_parameters,
    collect_parameters,
    get_unsupported_reason,
)
from csb_engine.utils import limits
from csb_gui.document.document import ExperimentDocument
from csb_gui.parameters.fields import ExperimentFieldEdit
from csb_gui.widgets.controls import ValueComboBox, create_button
from csb_gui.widgets.labels import format_tooltip

_SWEEP_TOOLTIP_SUFFIX = " Type several values, separated by commas, to compare them."


@dataclass(frozen=True)
class SweepColumn:
    heading: str
    accessible_name: str
    tooltip: str
    stretch: int = 6


def _build_axis_column(axis: SweepAxis) -> SweepColumn:
    prefix = f"Overrides the {axis.title.lower()} above. " if axis.is_inherited else ""
    return SweepColumn(
        "Max arms" if axis is MAX_ARMS_AXIS else axis.title,
        axis.title,
        prefix + axis.summary + _SWEEP_TOOLTIP_SUFFIX,
        4 if axis is SUBSIDY_AXIS else 6,
    )


def build_sweep_columns(experiment: Experiment) -> dict[str, SweepColumn]:
    """Return the columns common to all sweeps, and one per parameter of the policies in use."""
    names = [DEFAULT_POLICY, *(name for sweep in experiment.sweeps for name in sweep.policy)]
    columns = {
        name: _build_axis_column(axis) for name, axis in AXES.items() if not axis.is_inherited
    }
    for key, parameter in collect_parameters(
        POLICIES[name] for name in names if name in POLICIES
    ).items():
        columns[key] = SweepColumn(
            parameter.title, parameter.title, parameter.summary + _SWEEP_TOOLTIP_SUFFIX
        )
    for key in (key for sweep in experiment.sweeps for key in sweep.parameters):
        # The policy is not loaded or no longer declares this parameter. Keep its column, so that
        # the user can clear the values.
        columns.setdefault(key, SweepColumn(key, key, "No policy in use has this parameter."))
    columns |= {name: _build_axis_column(axis) for name, axis in INHERITED_AXES.items()}
    if len({sweep.horizon for sweep in experiment.sweeps}) <= 1:
        del columns[
            HORIZON_AXIS.name
        ]  # The Horizon field above shows a list that all sweeps share.
    return columns


def _get_loaded_policies(sweep: Sweep) -> list[Policy]:
    return [POLICIES[name] for name in sweep.policy if name in POLICIES]


class SweepRow:
    def __init__(
        self, document: ExperimentDocument, sweep_index: int, columns: dict[str, SweepColumn]
    ) -> None:
        self._document, self._sweep_index, self._columns = document, sweep_index, columns
        self.policy_combo = ValueComboBox("Policy", "", self._on_policy_selected)
        self.fields = {key: self._create_field(key) for key in columns}
        self.duplicate_button = create_button(
            "Duplicate", "Duplicate this setting.", self._duplicate_sweep, "copy", icon_only=True
        )
        self.remove_button = create_button(
            "Remove", "Remove this setting.", self._remove_sweep, "close", icon_only=True
        )
        self.widgets: list[QWidget] = [
            self.policy_combo,
            *self.fields.values(),
            self.duplicate_button,
            self.remove_button,
        ]
        for key in self.fields.keys() & INHERITED_AXES.keys():
            self.fields[key].setPlaceholderText("same")
        for row_button in (self.duplicate_button, self.remove_button):
            row_button.setFixedWidth(22)

    def _create_field(self, key: str) -> ExperimentFieldEdit:
        def update_experiment(experiment: Experiment, text: str) -> Experiment:
            arm_names = [arm.name for arm in experiment.arms]
            values: Any = (
                AXES[key].parse_values(text, arm_names) if key in AXES else parse_numbers(text)
            )
            sweep = replace(experiment.sweeps[self._sweep_index], **{key: values})
            if key in sweep.parameters:
                check_sweep_parameters(sweep)
            updated_experiment = with_sweep(experiment, self._sweep_index, sweep)
            return (
                without_unused_subsidies(updated_experiment)
                if key == "threshold"
                else updated_experiment
            )

        def format_value(experiment: Experiment) -> str:
            sweep = experiment.sweeps[self._sweep_index]
            parameter = collect_parameters(_get_loaded_policies(sweep)).get(key)
            return format_values(sweep.values.get(key, [parameter.default] if parameter else []))

        column = self._columns[key]
        field_key = f"settings.{self._sweep_index}.{key}"
        return ExperimentFieldEdit(
            self._document,
            field_key,
            column.accessible_name,
            column.tooltip,
            format_value,
            update_experiment,
            3,
        )

    def _on_policy_selected(self, names: tuple[str, ...]) -> None:
        old_experiment = self._document.experiment
        if names != old_experiment.sweeps[self._sweep_index].policy:
            new_experiment = with_policy(old_experiment, self._sweep_index, names[0])
            self._document.apply_edit("change of policy", new_experiment)
            old_sweep, new_sweep = (
                experiment.sweeps[self._sweep_index]
                for experiment in (old_experiment, new_experiment)
            )
            changed_keys = (
                key
                for key, values in old_sweep.values.items()
                if values != new_sweep.values.get(key)
            )
            if reasons := " ".join(
                get_unsupported_reason(POLICIES[names[0]], key) for key in changed_keys
            ).strip():
                self._document.message_posted.emit(f"{reasons} The setting was adjusted.")

    def _replace_with_copies(self, copy_count: int, undo_text: str) -> None:
        experiment, sweep_index = self._document.experiment, self._sweep_index
        sweeps = experiment.sweeps
        self._document.apply_edit(
            undo_text,
            replace(
                experiment,
                sweeps=sweeps[:sweep_index]
                + sweeps[sweep_index : sweep_index + 1] * copy_count
                + sweeps[sweep_index + 1 :],
            ),
        )

    def _duplicate_sweep(self) -> None:
        self._replace_with_copies(2, "duplicate")

    def _remove_sweep(self) -> None:
        self._replace_with_copies(0, "removal")

    def refresh(self) -> None:
        experiment, error = self._document.experiment, self._document.plan_error
        sweep = experiment.sweeps[self._sweep_index]
        policies = _get_loaded_policies(sweep)
        options: dict[tuple[str, ...], str] = {
            (name,): policy.title for name, policy in POLICIES.items()
        }
        policy_count_text = f"{len(sweep.policy)} policies"
        options.setdefault(sweep.policy, policy_count_text if sweep.policy[1:] else sweep.policy[0])
        self.policy_combo.set_options(options, sweep.policy)
        for item_index, policy in enumerate(POLICIES.values()):
            self.policy_combo.setItemData(
                item_index, format_tooltip(policy.summary), Qt.ItemDataRole.ToolTipRole
            )
        self.policy_combo.setToolTip(
            format_tooltip("\n".join(f"{policy.title}: {policy.summary}" for policy in policies))
        )
        is_threshold_known = all(
            map(is_known_threshold, sweep.threshold or (experiment.threshold,))
        )
        disabled_reasons = {
            key: min((get_unsupported_reason(policy, key) for policy in policies), default="")
            for key in self.fields
        }
        disabled_reasons |= {
            "threshold": "",
            "subsidy": f"A subsidy {SUBSIDY_REQUIREMENT_MESSAGE}." if is_threshold_known else "",
        }
        for key, field in self.fields.items():
            # A field with an invalid value stays enabled, so that it can be corrected.
            has_error = error is not None and error.field == f"settings.{self._sweep_index}.{key}"
            field.update_availability(
                self._columns[key].tooltip, "" if has_error else disabled_reasons[key]
            )
            field.refresh()
        self.remove_button.setEnabled(len(experiment.sweeps) > 1)
        self.duplicate_button.setEnabled(len(experiment.sweeps) < limits.MAX_SETTINGS)
