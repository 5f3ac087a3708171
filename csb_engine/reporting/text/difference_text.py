"""Paired differences, their p-values and their significance as text."""

from __future__ import annotations

import math
from collections.abc import Sequence

from csb_engine.analysis.estimates import REGRETS
from csb_engine.analysis.paired_differences import (
    SIGNIFICANCE_LEVEL,
    PairedDifference,
    SignificanceFlag,
    filter_testable,
    flag_non_significant,
)
from csb_engine.reporting.text.result_text import NO_VARIANCE
from csb_engine.simulation.quantities import RecordedQuantity
from csb_engine.utils.formatting import format_interval, format_number

FLAG_LABELS = {
    SignificanceFlag.NOT_SIGNIFICANT: "n.s.",
    SignificanceFlag.NOT_SIGNIFICANT_AFTER_CORRECTION: "n.s. Holm",
}


def format_difference(difference: PairedDifference) -> str:
    """Return the signed mean with its interval, or with ``NO_VARIANCE`` if it is constant."""
    if math.isnan(difference.high) and difference.run_count > 1:
        text = f"{format_number(difference.mean)} ({NO_VARIANCE})"
    else:
        text = format_interval(difference.mean, difference.low, difference.high)
    return f"+{text}" if difference.mean > 0 else text


def format_p_value(difference: PairedDifference, flag: SignificanceFlag | None) -> str:
    """Return the p-value followed by the label of ``flag``, or the reason why there is no test."""
    p_value = difference.p_value
    if math.isnan(p_value):
        if difference.is_identical:
            return "identical"
        return "one run" if difference.run_count == 1 else "untested"
    text = "< 0.001" if p_value < 0.001 else f"{p_value:.{3 if p_value < 0.1 else 2}f}"
    return f"{text} ({FLAG_LABELS[flag]})" if flag else text


def format_significance_note(
    differences: Sequence[PairedDifference], visible_regrets: Sequence[RecordedQuantity] = REGRETS
) -> str:
    """Return the key to the flags shown for ``visible_regrets``, with the number of tests."""
    flags = {
        flag
        for difference, flag in flag_non_significant(differences).items()
        if difference.regret in visible_regrets
    }
    test_count = len(filter_testable(differences))
    correction = f"after Holm’s correction for {test_count:,} tests"
    sentences = []
    if (flag := SignificanceFlag.NOT_SIGNIFICANT) in flags:
        sentences.append(f"{FLAG_LABELS[flag]}: not significant (p ≥ {SIGNIFICANCE_LEVEL}).")
    if (flag := SignificanceFlag.NOT_SIGNIFICANT_AFTER_CORRECTION) in flags:
        sentences.append(f"{FLAG_LABELS[flag]}: not significant {correction}.")
    elif test_count > len(REGRETS):
        sentences.append(f"Unmarked p-values are significant {correction}.")
    return " ".join(sentences)
