"""The public interface of the frontier."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from csb_engine.analysis.frontier.fitting import CascadeCheck, FitOptions, fit_frontier
from csb_engine.analysis.frontier.selection import (
    FrontierSelection,
    create_objective,
    select_strategies,
)
from csb_engine.analysis.frontier.strategy import Strategy, StrategyKind
from csb_engine.api.decision import Decision
from csb_engine.api.frontier_source import FrontierSource, read_frontier_source
from csb_engine.importing.sources import ArmSource
from csb_engine.model.objective import ReferenceArm, Threshold
from csb_engine.reporting.charts.frontier_chart import build_frontier_chart
from csb_engine.reporting.tables.frontier_tables import build_strategies_table
from csb_engine.reporting.text import frontier_text
from csb_engine.utils.directory_export import write_files_atomically
from csb_engine.utils.errors import InputError
from csb_engine.utils.progress import ProgressCallback

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


class Frontier:
    """The cheapest strategy of each kind for one threshold. Get one from ``compute_frontier``.

    Its ``repr`` is the headline with the table of strategies.
    """

    def __init__(self, name: str, selection: FrontierSelection) -> None:
        self._name, self._selection = name, selection

    def __repr__(self) -> str:
        table = build_strategies_table(self._selection)
        return f"{self.headline}\n\n{table.format_aligned()}"

    @property
    def threshold(self) -> float:
        """The threshold's value. For "best" or an arm, it is estimated from the sample means."""
        return self._selection.threshold

    @property
    def headline(self) -> str:
        """One sentence on what to use, what it costs and what it saves."""
        return frontier_text.format_headline(self._selection)

    @property
    def recommended(self) -> Strategy | None:
        """The cheapest strategy that is shown to reach the threshold, or None if there is none."""
        candidate = self._selection.recommended
        return candidate.strategy if candidate else None

    @property
    def strategies(self) -> dict[StrategyKind, Strategy]:
        """The cheapest strategy of each kind that is shown to reach the threshold, if one is."""
        candidates = self._selection.candidates
        return {c.strategy.kind: c.strategy for c in candidates if c.is_supported}

    @property
    def table(self) -> pd.DataFrame:
        """One row for each kind of strategy that the data allows, as ``csb frontier`` prints.

        A kind that is not in ``strategies`` shows its strategy with the best confidence bound.
        """
        from csb_engine.reporting.exports.frontier_export import build_strategies_frame

        return build_strategies_frame(self._selection)

    @property
    def curves(self) -> pd.DataFrame:
        """The figures of ``table`` for each point of the plotted curves."""
        from csb_engine.reporting.exports.frontier_export import build_curves_frame

        return build_curves_frame(self._selection.fit)

    @property
    def notes(self) -> list[str]:
        """What each kind that is not offered needs, and what was assumed or left out."""
        fit = self._selection.fit
        missing_inputs = [
            f"{frontier_text.KIND_LABELS[kind]}: {frontier_text.format_missing_input(fit, kind)}"
            for kind in fit.missing_inputs
        ]
        notes = frontier_text.format_check(fit), *frontier_text.format_notes(fit)
        return [*missing_inputs, *filter(None, notes), frontier_text.format_method(fit)]

    def with_threshold(
        self, threshold: float | Literal["best"] | ReferenceArm, subsidy: float = 0.0
    ) -> Frontier:
        """Select strategies for another threshold, which needs no new fit.

        Args:
            threshold: As for ``compute_frontier``.
            subsidy: As for ``compute_frontier``.

        Returns:
            A new frontier.

        Raises:
            InputError: An argument is invalid.
        """
        fit = self._selection.fit
        objective = create_objective(fit.data, threshold, subsidy)
        return Frontier(self._name, select_strategies(fit, objective))

    def draw_figure(self) -> Figure:
        """Plot cost against reward.

        Returns:
            A matplotlib figure.
        """
        from csb_engine.reporting.figures.figure_renderer import draw_figure
        from csb_engine.reporting.figures.page_size import TWO_COLUMN_WIDTH_CM, PageSize

        charts = [build_frontier_chart(self._selection)]
        return draw_figure(charts, PageSize.from_charts(charts, TWO_COLUMN_WIDTH_CM))

    def export(
        self, output_directory: str | Path, figures: str = "png", overwrite: bool = False
    ) -> list[str]:
        """Write the tables, the supported strategies as JSON and CSV, the plot and an HTML report.

        Args:
            output_directory: It is created if necessary, and an earlier export in it is replaced.
            figures: The plot's format: "png", "svg" or "pdf".
            overwrite: Whether to replace files that are not from an earlier export.

        Returns:
            The names of the files. ``strategy.json`` is the recommended strategy, if there is one.

        Raises:
            InputError: A file cannot be written, or would be replaced without ``overwrite``.
        """
        from csb_engine.reporting.exports.frontier_export import build_frontier_files

        files = build_frontier_files(self._name, self._selection, figures)
        write_files_atomically(Path(output_directory), files, overwrite)
        return list(files)


def fit_source(
    source: FrontierSource,
    threshold: Threshold | None = None,
    subsidy: float | None = None,
    confidence: float | None = None,
    progress: ProgressCallback = lambda fraction: None,
    **check_options: Any,
) -> FrontierSelection:
    """Fit a source that was already read. The arguments are those of ``compute_frontier``."""
    criteria = source.criteria
    if threshold is None:
        if not criteria:
            raise InputError("threshold is required for a table.", "threshold")
        threshold, subsidy = criteria.threshold, criteria.subsidy if subsidy is None else subsidy
    if confidence is None:
        confidence = (criteria or FitOptions()).confidence
    objective = create_objective(source.data, threshold, subsidy or 0.0)
    fit = fit_frontier(source.data, FitOptions(confidence, **check_options), progress)
    return select_strategies(fit, objective)


def compute_frontier(
    source: Decision | pd.DataFrame | ArmSource,
    threshold: float | Literal["best"] | ReferenceArm | None = None,
    *,
    subsidy: float | None = None,
    confidence: float | None = None,
    check: CascadeCheck = "accepted",
    check_cost: float = 0.0,
    passing_reward: float | None = None,
    **import_options: Any,
) -> Frontier:
    """Find what single arms, mixes, routing by segment and cascades cost at a threshold.

    The same input always gives the same result.

    Args:
        source: A decision or the path of one, a data frame, or a source of ``read_arms``. Routing
            needs the columns ``item`` and ``segment``, and cascades need ``item`` and a check.
        threshold: The mean reward to reach, in the source's unit, or "best" or a ``ReferenceArm``.
            For a decision, the default is its own threshold and subsidy.
        subsidy: The fraction of the best or the reference arm's mean to give up.
        confidence: The probability of not recommending a strategy whose true mean misses the
            threshold, from 0.5 to below 1. The default is the decision's, or else 0.95.
        check: What tells a cascade to stop: the column "accepted", if there is one; the "reward",
            which states that it can be checked in production; or "none", for no cascades.
        check_cost: The cost of checking one answer.
        passing_reward: The worst reward that the check "reward" accepts; by default only the best.
        **import_options: How to read a table, as for ``read_arms``.

    Returns:
        The frontier at ``threshold``.

    Raises:
        Question: The table is ambiguous, and ``import_options`` must say how to read it.
        InputError: An argument is invalid, or no arm has both a cost and an outcome.
    """
    loaded_source = read_frontier_source(source, **import_options)
    selection = fit_source(
        loaded_source,
        threshold,
        subsidy,
        confidence,
        check=check,
        check_cost=check_cost,
        passing_reward=passing_reward,
    )
    return Frontier(loaded_source.name, selection)
