"""The recorded quantities, declared once for the plots, the figures and the CSV files."""

from __future__ import annotations

from dataclasses import dataclass

from csb_engine.simulation.run_state import RECORD_CHANNELS


@dataclass(frozen=True)
class RecordedQuantity:
    key: str
    title: str
    axis_label: str
    is_cumulative: bool = False

    @property
    def channel_index(self) -> int:
        return RECORD_CHANNELS.index(self.key)


COST = RecordedQuantity("cost", "Cost each round", "Cost")
EXPECTED_REWARD = RecordedQuantity("expected_reward", "Expected reward each round", "Reward")
RECEIVED_REWARD = RecordedQuantity("received_reward", "Received reward each round", "Reward")
COST_REGRET = RecordedQuantity("cost_regret", "Cumulative cost regret", "Cost regret", True)
REWARD_REGRET = RecordedQuantity("reward_regret", "Cumulative reward regret", "Reward regret", True)
QUANTITIES = (COST, EXPECTED_REWARD, RECEIVED_REWARD, COST_REGRET, REWARD_REGRET)
