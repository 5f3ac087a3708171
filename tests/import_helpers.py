"""Provide helpers for the tests of importing."""

import pytest

from csb_engine.importing.results import Question
from csb_engine.importing.sources import PastedText, read_arms


def read_text(text, **options):
    return read_arms(PastedText(text), **options)


def summarise_arms(result):
    """Return the cost, mean and count of each arm, by name."""
    return {
        arm.name: (arm.cost and round(arm.cost, 9), round(arm.mean, 9), arm.histogram.count)
        for arm in result.arms
    }


def catch_question(source, **options):
    with pytest.raises(Question) as raised:
        read_arms(PastedText(source) if isinstance(source, str) else source, **options)
    return raised.value
