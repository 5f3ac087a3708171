"""The display options of the results. A session stores them, and they never affect a result."""

from __future__ import annotations

import msgspec


class ViewState(msgspec.Struct, frozen=True):
    page: str = "curves"
    hidden_labels: tuple[str, ...] = ()  # labels of settings
    band_kind: str = "sd"
    reward_key: str = "expected_reward"
    log_x: bool = False
    log_y: bool = False
    setting_index: int = 0  # the setting that the Learning page shows
    run_index: int = 0
    show_true_means: bool = True
    regret_key: str = "cost_regret"  # the regret that the Compare page shows
    compare_plot_key: str = ""
    baseline_index: int = 0
    playhead: int = -1  # at the time of saving; -1 means the last completed round
