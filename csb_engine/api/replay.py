"""The public interface of a decision's replay."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from csb_engine.decisions.replay.runs import ReplayResults, compute_exact_answer
from csb_engine.reporting.charts.decision_replay_chart import build_replay_chart
from csb_engine.reporting.tables.decision_replay_table import format_replay_summary
from csb_engine.reporting.text import decision_replay_text
from csb_engine.utils.directory_export import write_files_atomically

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


class Replay:
    """What a decision would have spent on recorded results. Get one from ``Decision.replay``.

    Its ``repr`` is the headline and the notes, with a table of the verdicts.
    """

    def __init__(self, results: ReplayResults) -> None:
        self._results = results

    def __repr__(self) -> str:
        return format_replay_summary(self._results)

    @property
    def headline(self) -> str:
        """One sentence on the spend, the full cost and the false verdicts."""
        return decision_replay_text.format_headline(self._results)

    @property
    def notes(self) -> list[str]:
        """Which items were used, whether costs were measured, the exact answer and the trials."""
        return decision_replay_text.format_notes(self._results)

    @property
    def full_cost(self) -> float:
        """The cost of trying every arm in use on each of the replayed items."""
        return self._results.matrix.full_cost

    @property
    def median_spend(self) -> float:
        """The median over the seeds of what the decision spent."""
        return self._results.spend_range.median

    @property
    def median_share(self) -> float:
        """``median_spend`` as a fraction of ``full_cost`` or, if that is 0, of the trials."""
        return self._results.share_range.median

    @property
    def exact_action(self) -> tuple[str, ...]:
        """The arms of the exact answer for the replayed items. Empty if none is good enough."""
        return compute_exact_answer(self._results.matrix).action

    @property
    def false_count(self) -> int:
        """The number of seeds whose verdict is false."""
        return self._results.count_grade("false")

    @property
    def runs(self) -> pd.DataFrame:
        """One row for each seed.

        The columns are seed, status, action, grade, trials, spend and share. ``grade`` is "exact",
        "within the margin", "costs misordered" or "false".
        """
        from csb_engine.reporting.exports.decision_replay_export import build_runs_frame

        return build_runs_frame(self._results)

    def draw_figure(self) -> Figure:
        """Plot each seed's spend beside the full cost.

        Returns:
            A matplotlib figure.
        """
        from csb_engine.reporting.figures.figure_renderer import draw_figure
        from csb_engine.reporting.figures.page_size import TWO_COLUMN_WIDTH_CM, PageSize

        charts = [build_replay_chart(self._results)]
        return draw_figure(charts, PageSize.from_charts(charts, TWO_COLUMN_WIDTH_CM))

    def export(
        self, output_directory: str | Path, figures: str = "png", overwrite: bool = False
    ) -> list[str]:
        """Write ``runs`` as CSV, the plot and the summary.

        Args:
            output_directory: It is created if necessary, and an earlier export in it is replaced.
            figures: The plot's format: "png", "svg" or "pdf".
            overwrite: Whether to replace files that are not from an earlier export.

        Returns:
            The names of the files.

        Raises:
            InputError: A file cannot be written, or would be replaced without ``overwrite``.
        """
        from csb_engine.reporting.exports.decision_replay_export import build_replay_files

        files = build_replay_files(self._results, figures)
        write_files_atomically(Path(output_directory), files, overwrite)
        return list(files)
