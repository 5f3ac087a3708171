"""Test tables in the shapes of real exports: each is read correctly, or asks."""

import re
from pathlib import Path

import pytest

from csb_engine.importing.sources import PastedText, propose_import

EXPORTS = Path(__file__).parents[2] / "data" / "exports"


def iter_cases():
    """Yield each table's text, whether it is ambiguous, and its expected arms."""
    for path in sorted(EXPORTS.glob("*.txt")):
        for block in path.read_text("utf-8").split("\n=== ")[1:]:
            text, *questions, arms = re.split("^--> ", block.partition("\n")[2], flags=re.MULTILINE)
            rows = (arm.strip().rsplit(" ", 3) for arm in arms.split(";"))
            expected = {
                name: [None if x == "-" else pytest.approx(float(x), rel=1e-5) for x in cells]
                for name, *cells in rows
            }
            yield text, bool(questions), expected


def test_no_export_is_misread_and_most_proposals_are_correct():
    is_correct_by_case = []
    for text, is_ambiguous, expected in iter_cases():
        proposal = propose_import(PastedText(text), validate_options=False)
        arms = proposal.result.arms if proposal.result else ()
        is_correct = {a.name: [a.cost, a.mean, a.histogram.count] for a in arms} == expected
        assert proposal.open_choices or (is_correct and not is_ambiguous), text
        if not is_ambiguous:
            is_correct_by_case.append(is_correct)
    assert len(is_correct_by_case) > 150
    assert sum(is_correct_by_case) >= 0.9 * len(is_correct_by_case)
