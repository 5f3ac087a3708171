"""Running an experiment, and reading its results as frames, figures and files."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from csb_engine.api.loading import get_initial_results, open_origin
from csb_engine.model.experiment import Experiment
from csb_engine.persistence.session import Session
from csb_engine.persistence.session_writer import SessionOrigin, SessionWriter
from csb_engine.reporting.tables.markup import format_table
from csb_engine.reporting.tables.summary_table import build_summary_table
from csb_engine.reporting.text.labels import (
    LabelOverrides,
    check_labels,
    find_baseline_index,
    find_settings_by_name,
)
from csb_engine.reporting.text.result_text import format_run_extent
from csb_engine.simulation.results import SimulationResults
from csb_engine.simulation.runner import run_to_completion
from csb_engine.utils.atomic_write import OutputExistsError
from csb_engine.utils.progress import ProgressCallback

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


@contextmanager
def _add_overwrite_hint() -> Iterator[None]:
    try:
        yield
    except OutputExistsError as error:
        error.args = (f"{error} Choose another name, or pass overwrite=True.",)
        raise


@dataclass(frozen=True, repr=False)
class Study:
    """The results of a finished experiment, as ``run`` returns them.

    Printing a study shows its summary table. The frames have the columns of the CSV files.

    Attributes:
        results: The engine's own results object, which may change between releases.
    """

    results: SimulationResults
    _origin: SessionOrigin | None = field(default=None, compare=False)

    def __repr__(self) -> str:
        table = build_summary_table(self.results)
        return f"{format_run_extent(self.results)}\n{table.format_aligned()}\n{table.note}"

    def _build_frame(self, name: str) -> pd.DataFrame:
        from csb_engine.reporting.tables.result_frames import build_result_frame

        return build_result_frame(self.results, name)

    @property
    def summary(self) -> pd.DataFrame:
        """One row per setting, with its optimal action and its final regrets."""
        return self._build_frame("summary")

    @property
    def runs(self) -> pd.DataFrame:
        """One row per setting and run, with that run's final regrets and total cost."""
        return self._build_frame("runs")

    @property
    def curves(self) -> pd.DataFrame:
        """One row per setting and recorded round, with the statistics across runs."""
        return self._build_frame("curves")

    @property
    def pulls(self) -> pd.DataFrame:
        """One row per setting and arm, with its pull count across runs."""
        return self._build_frame("pulls")

    @property
    def differences(self) -> pd.DataFrame:
        """The paired differences in regret between settings, with intervals and p-values."""
        return self._build_frame("differences")

    @property
    def lower_bounds(self) -> pd.DataFrame:
        """The asymptotic lower bound on reward regret, for each setting that has one."""
        from csb_engine.reporting.tables.result_frames import build_lower_bounds_frame

        return build_lower_bounds_frame(self.results.plan)

    def figure(
        self,
        name: str,
        *,
        band: str = "sd",
        log_x: bool = False,
        log_y: bool | None = None,
        hide: Sequence[str] = (),
        against: str | None = None,
        **figure_options: Any,
    ) -> Figure:
        """Draw one figure.

        Args:
            name: The stem of the figure's exported file, such as "cost_regret" or "tradeoff".
            band: The band around each curve: "sd", "interval", "percentiles" or "none".
            log_x: Whether the x-axis is logarithmic.
            log_y: Whether the y-axis is logarithmic. None chooses by the values.
            hide: The labels or policy names of the settings to omit.
            against: The label or policy name of the baseline setting. The default is the first.
            **figure_options: ``width`` and ``height`` in cm; ``title`` and ``footnote``, which
                False omits; and ``labels``, which maps a setting's or an axis's text to another.

        Returns:
            A matplotlib figure that is independent of pyplot.

        Raises:
            InputError: ``name``, ``band``, a setting or a label is unknown, or the size is invalid.
        """
        from csb_engine.reporting.charts.catalogue import build_chart_by_name
        from csb_engine.reporting.charts.curve_charts import CurveOptions
        from csb_engine.reporting.figures.figure_options import FigureOptions, collect_chart_labels
        from csb_engine.reporting.figures.figure_renderer import draw_figure

        plan, options = self.results.plan, FigureOptions(**figure_options)
        hidden_names = [hide] if isinstance(hide, str) else hide
        hidden_labels = frozenset(
            plan.resolved_settings[index].label
            for hidden_name in hidden_names
            for index in find_settings_by_name(plan, hidden_name, "hide")
        )
        curve_options = CurveOptions(band, log_x, log_y, hidden_labels)
        chart = build_chart_by_name(
            self.results, name, curve_options, find_baseline_index(plan, against)
        )
        check_labels(plan, options.labels, collect_chart_labels([chart]))
        return draw_figure(*options.prepare_page(chart))

    def table(
        self,
        name: str,
        format: str = "latex",
        *,
        against: str | None = None,
        labels: LabelOverrides | None = None,
    ) -> str:
        """Format one table for a paper.

        Args:
            name: "regrets", "differences", "comparison", "outcomes" or "summary".
            format: "latex" or "markdown".
            against: The label or policy name of the baseline setting. The default is the first.
            labels: Replacements for the settings' labels and the column titles.

        Returns:
            The table's source text, with every name escaped.

        Raises:
            InputError: ``name``, ``format``, ``against`` or a label is unknown.
        """
        from csb_engine.reporting.tables.comparison_tables import build_export_table, relabel_table

        table = build_export_table(
            self.results, name, find_baseline_index(self.results.plan, against)
        )
        check_labels(self.results.plan, labels or {}, table.get_rows_with_header()[0])
        return format_table(relabel_table(table, labels or {}), format)

    def export(
        self,
        folder: str | Path,
        figures: str | None = None,
        report: bool = False,
        overwrite: bool = False,
        *,
        tables: str | None = None,
        against: str | None = None,
        band: str = "sd",
        **figure_options: Any,
    ) -> None:
        """Write the CSV files and the experiment file, replacing an earlier export.

        Args:
            folder: The output directory, which is created if necessary.
            figures: "png", "svg" or "pdf" to add every figure in that format.
            report: Whether to add ``report.html``.
            overwrite: Whether to replace files that are not an unmodified earlier export.
            tables: "latex" or "markdown" to add every table in that format.
            against: The label or policy name of the baseline setting. The default is the first.
            band: The band around each curve, as for ``figure``.
            **figure_options: As for ``figure``.

        Raises:
            InputError: An option is invalid, or ``folder`` cannot be written or holds a file that
                needs ``overwrite``.
        """
        from csb_engine.reporting.exports.publication_options import PublicationOptions
        from csb_engine.reporting.exports.results_export import export_results
        from csb_engine.reporting.figures.figure_options import FigureOptions

        publication_options = PublicationOptions(
            tables, against, band, FigureOptions(**figure_options)
        )
        with _add_overwrite_hint():
            export_results(
                self.results, Path(folder), figures, report, overwrite, publication_options
            )

    def save(self, path: str | Path, overwrite: bool = False) -> None:
        """Write a session file, which the window and ``run`` open.

        Args:
            path: The ``.csb`` file to write.
            overwrite: Whether to replace a file that was edited or that the window saved.

        Raises:
            InputError: ``path`` cannot be written, or replacing it needs ``overwrite``.
        """
        origin = self._origin or SessionOrigin(Session(self.results.experiment))
        with _add_overwrite_hint():
            SessionWriter(Path(path), origin, overwrite).save(self.results)


def run(
    experiment: Experiment | str | Path,
    *,
    threads: int | None = None,
    progress: ProgressCallback | None = None,
    **changes: Any,
) -> Study:
    """Run an experiment, or finish the run in a session file.

    Args:
        experiment: An ``Experiment``, or any source that ``load`` accepts.
        threads: The number of worker threads, by default one per core. It changes no result.
        progress: A function that is called with the completed fraction, from 0 to 1.
        **changes: Replacements for fields of the experiment, as in ``runs=200``.

    Returns:
        The results of all settings.

    Raises:
        InputError: The source cannot be read, or the experiment cannot be run.
    """
    if isinstance(experiment, Experiment):
        origin = SessionOrigin(Session(experiment))
    else:
        origin = open_origin(experiment)
    return Study(
        run_to_completion(get_initial_results(origin.session, **changes), threads, progress), origin
    )
