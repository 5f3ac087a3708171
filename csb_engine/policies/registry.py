"""The policies by name. The window, the command and the API offer every registered policy."""

from csb_engine.policies.builtin import (
    adaptive,
    eager,
    explore_then_commit,
    greedy,
    hoeffding,
    klucb,
    pairwise_elimination,
    thompson,
    ucb,
)

BUILTIN_POLICIES = {
    policy.name: policy
    for policy in (
        adaptive.POLICY,
        eager.POLICY,
        ucb.POLICY,
        hoeffding.POLICY,
        klucb.POLICY,
        thompson.POLICY,
        greedy.POLICY,
        explore_then_commit.POLICY,
        pairwise_elimination.POLICY,
    )
}
POLICIES = dict(BUILTIN_POLICIES)  # users' policies are added when they are loaded
