"""Conversion between policies that are not built in and their records in a session."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from csb_engine.persistence.session.schema import PolicyRecord
from csb_engine.policies.policy import Policy, PolicyParameter, get_zero_initial_pulls
from csb_engine.policies.registry import BUILTIN_POLICIES, POLICIES
from csb_engine.policies.user.loader import create_user_policy
from csb_engine.simulation.plan import SimulationPlan

# The source hash of a ``Policy`` that has no file, because a script added it to the registry.
UNKNOWN_SOURCE_HASH = "unknown"


def encode_policies(plan: SimulationPlan) -> dict[str, PolicyRecord]:
    """Return a record, by name, for each policy of ``plan`` that is not built in."""
    policies = (resolved_setting.setting.policy for resolved_setting in plan.resolved_settings)
    return {
        policy.name: PolicyRecord(
            policy.title,
            policy.source_hash or UNKNOWN_SOURCE_HASH,
            {parameter.name: parameter.default for parameter in policy.parameters},
            dict(policy.state_limits),
        )
        for policy in policies
        if policy is not BUILTIN_POLICIES.get(policy.name)
    }


def restore_policy_registry(records: Mapping[str, PolicyRecord]) -> dict[str, Policy]:
    """Return the registry that produced saved results: ``records`` override loaded policies."""
    return POLICIES | {name: _decode_policy(name, record) for name, record in records.items()}


def _decode_policy(name: str, record: PolicyRecord) -> Policy:
    parameters = tuple(
        PolicyParameter(key, key, default=default) for key, default in record.parameters.items()
    )
    policy = create_user_policy(name, record.title, "", parameters, record.source)
    if record.source != UNKNOWN_SOURCE_HASH:
        return policy
    registered_policy = POLICIES.get(name)
    if (
        registered_policy
        and registered_policy is not BUILTIN_POLICIES.get(name)
        and not registered_policy.source_hash
    ):
        return registered_policy
    return replace(policy, state_limits=record.state, initial_pulls_per_arm=get_zero_initial_pulls)
