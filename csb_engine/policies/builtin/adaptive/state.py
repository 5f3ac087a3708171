"""The layout of the adaptive policy's state array."""

from __future__ import annotations

# The columns. Each arm's row has one shortlisted action; row 0 also has the incumbent and the
# reason code of the current batch. Actions are stored as index + 1, so that 0 means none.
SHORTLIST_SLOT, INCUMBENT_SLOT, REASON_SLOT = range(3)
(
    REASON_INITIAL_PULL,
    REASON_EXPLOIT,
    REASON_EXPLORE,
    REASON_ESTIMATE_THRESHOLD,
    REASON_FIND_FEASIBLE,
) = range(5)
