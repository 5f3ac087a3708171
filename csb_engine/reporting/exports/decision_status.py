"""The JSON document that ``csb decide status --json`` prints."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from csb_engine.decisions.summary import DecisionSummary
from csb_engine.model.objective import ReferenceArm
from csb_engine.reporting.tables.decision_tables import build_arm_records
from csb_engine.reporting.text.decision_recommendation import format_recommendation
from csb_engine.reporting.text.decision_text import format_warnings
from csb_engine.reporting.text.decision_verdict import format_guarantee, format_headline


def build_status_document(summary: DecisionSummary) -> dict[str, Any]:
    criteria = asdict(summary.criteria) | {"margin": summary.margin}
    if isinstance(summary.criteria.threshold, ReferenceArm):
        criteria["threshold"] = {"arm": summary.criteria.threshold.name}
    return {
        "status": summary.verdict.status,
        "action": summary.verdict.action,
        "too_close_to_call": summary.too_close_to_call,
        "trials": summary.trial_count,
        "spend": summary.total_cost,
        "failed": summary.failure_count,
        "pending": summary.pending_count,
        "reopened": summary.verdict.reopened,
        "sentence": format_headline(summary),
        "claim": format_guarantee(summary),
        "cautions": format_warnings(summary),
        "estimate": asdict(summary.remaining_effort),
        "criteria": criteria,
        "margin_range": summary.margin_range,
        "arms": build_arm_records(summary),
        "scope": summary.verdict.scope,
        "recommendation": summary.recommendation and asdict(summary.recommendation),
        "recommendation_sentence": format_recommendation(summary),
        "item_count": summary.item_count,
        "is_complete": summary.is_complete,
        "is_blocked": summary.is_blocked,
        "abandoned": summary.abandoned_count,
        "close_cost_arms": summary.close_cost_arms,
        "full_cost": summary.full_cost,
    }
