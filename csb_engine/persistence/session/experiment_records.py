"""Conversion between an ``Experiment`` and its record in a session."""

from __future__ import annotations

from collections.abc import Sequence

from csb_engine.model.arms import Arm, Histogram
from csb_engine.model.experiment import Experiment
from csb_engine.persistence.experiment_serialisation import (
    experiment_to_dict,
    parse_stored_experiment,
)
from csb_engine.persistence.session.schema import ArmRecord, ExperimentRecord, HistogramRecord


def encode_histogram(histogram: Histogram) -> HistogramRecord:
    stated_count = int(histogram.stated_count) if histogram.stated_count else None
    return HistogramRecord(
        histogram.rewards, histogram.weights, bool(histogram.counted), stated_count
    )


def decode_histogram(record: HistogramRecord) -> Histogram:
    return Histogram(record.rewards, record.weights, record.counted, record.stated_count)


def encode_experiment(
    experiment: Experiment, histogram_indices: dict[Histogram, int]
) -> ExperimentRecord:
    """Return the record of ``experiment``, and add its new histograms to ``histogram_indices``."""
    arms = [
        ArmRecord(
            arm.name,
            arm.cost,
            histogram_indices.setdefault(arm.histogram, len(histogram_indices)),
            bool(arm.included),
            bool(arm.modified),
        )
        for arm in experiment.arms
    ]
    return ExperimentRecord(experiment_to_dict(experiment), arms)


def decode_experiment(record: ExperimentRecord, histograms: Sequence[Histogram]) -> Experiment:
    arms = tuple(
        Arm(arm.name, arm.cost, histograms[arm.histogram], arm.included, arm.modified)
        for arm in record.arms
    )
    return parse_stored_experiment(record.parameters, arms)
