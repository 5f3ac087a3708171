"""Define what an import returns and raises."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from csb_engine.importing.spec import ImportOptions, ImportSpec
from csb_engine.model.arms import Arm
from csb_engine.model.experiment import Experiment
from csb_engine.utils.errors import InputError
from csb_engine.utils.formatting import (
    align_columns,
    format_count,
    format_number,
    format_truncated_list,
)

if TYPE_CHECKING:
    import pyarrow as pa

    from csb_engine.importing.sources import ArmSource

_MAX_LISTED_ARMS = 20


@dataclass(frozen=True)
class ArmImport:
    """Hold the result of an import.

    Attributes:
        arms: The arms that have outcomes.
        notes: Which columns were used, and then what was skipped or assumed.
        spec: The complete specification; None for a built-in table or MovieLens.
        costs: The cost of one trial for every name, with or without outcomes.
        cost_notes: The notes that concern the costs.
        trials: If requested and the table counts real trials, one row for each source row and
            reward: ``row``, ``name``, ``reward``, ``count``, ``cost`` (of one trial), ``error``,
            ``item``, ``segment``, ``accepted`` and ``id``. Unknown values are null. The rewards
            are the source's own values, to which ``mirror`` has not been applied.
        mirror: Where lower is better, each arm's reward is ``mirror`` minus the source's value.
        reward_label: The description of a mirrored reward, as in "1 − error rate".
    """

    arms: tuple[Arm, ...]
    notes: tuple[str, ...]
    spec: ImportSpec | None = None
    costs: dict[str, float | None] = field(default_factory=dict)
    cost_notes: tuple[str, ...] = ()
    trials: pa.Table | None = None
    mirror: float | None = None
    reward_label: str = ""

    def annotate_title(self, title: str) -> str:
        """Add ``reward_label`` to an experiment's title, replacing an earlier one."""
        title = re.sub(r" ?\(reward: [^:]*−.*\)$", "", title)
        return f"{title} (reward: {self.reward_label})".strip() if self.reward_label else title

    def annotate_experiment(self, experiment: Experiment) -> Experiment:
        """Return ``experiment`` with the specification, and ``reward_label`` in its title."""
        import_spec = self.spec.to_toml() if self.spec else experiment.import_spec
        return replace(
            experiment, title=self.annotate_title(experiment.title), import_spec=import_spec
        )

    def format_rows(self) -> list[tuple[str, ...]]:
        """Return a header, then each name with its cost, mean and count, for display."""
        histograms, rows = {arm.name: arm.histogram for arm in self.arms}, []
        for name, cost in self.costs.items():
            histogram = histograms.get(name)
            values = cost, histogram.mean if histogram else None
            count = f"{histogram.count:,}" if histogram and histogram.count else "–"
            rows.append((name, *("–" if x is None else format_number(x) for x in values), count))
        return [("Name", "Cost", "Mean", "Count"), *rows]


@dataclass(frozen=True)
class OpenChoice:
    """Describe one guess.

    Attributes:
        question: What is uncertain.
        options: The options that settle it, with the proposal first.
        headers: The columns that it concerns.
        answers: Each of ``options``, with whatever else it needs to be read without a question.
    """

    question: str
    options: tuple[ImportOptions, ...] = ()
    headers: tuple[str, ...] = ()
    answers: tuple[ImportOptions, ...] = ()

    def get_answers(self) -> tuple[ImportOptions, ...]:
        return self.answers or tuple({**option, "accept": True} for option in self.options)


@dataclass(frozen=True)
class ImportProposal:
    """Hold a proposed specification, the guesses in it, and the first rows with their numbers.

    No two rows should be equal under the headers ``row_key``, if it has any.
    After a conversion with ``spec``, either ``result`` or ``error`` is set.
    """

    spec: ImportSpec
    open_choices: tuple[OpenChoice, ...] = ()
    rows: tuple[tuple[int, Sequence[str]], ...] = ()
    row_key: tuple[str, ...] = ()
    result: ArmImport | None = None
    error: InputError | None = None


class Question(InputError):
    """Report that the proposed specification contains a guess.

    Attributes:
        proposal: The specification, its open choices and the arms that it gives.
        source: The source that was read.
        options: The keyword arguments that it was read with.
        choices: Keyword arguments for ``read_arms``, each of which answers the question.
        field: The import option that the first open choice concerns.
    """

    def __init__(self, proposal: ImportProposal, source: ArmSource, options: ImportOptions) -> None:
        questions = " ".join(choice.question for choice in proposal.open_choices)
        super().__init__(f"The import needs confirmation. {questions}", "columns")
        self.proposal, self.source, self.options = proposal, source, options
        answers = [answer for choice in proposal.open_choices for answer in choice.get_answers()]
        self.choices = tuple(answers or [{"accept": True}] * bool(proposal.result))
        for choice in self.choices:
            self.add_note("One answer: " + ", ".join(f"{k}={v!r}" for k, v in choice.items()))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.proposal, self.source, self.options), {"args": self.args}

    def format_error(self, format_options: Callable[[ImportOptions], str]) -> InputError:
        """Return an error that shows the proposal, with options as ``format_options`` has them."""
        result, choices = self.proposal.result, self.proposal.open_choices
        lines = [str(self).removesuffix(" ".join(choice.question for choice in choices)).strip()]
        if result:
            lines += [f"Proposal: {result.notes[0]}", *_format_arm_lines(result)]
        else:
            lines.append(f"The proposal fails: {self.proposal.error}")
        for choice in choices:
            lines.append(choice.question)
            lines += [f"  {format_options(answer)}" for answer in choice.get_answers()]
        if result:
            lines += [
                "To take the proposal as it is, add:",
                f"  {format_options({'accept': True})}",
            ]
        return InputError("\n".join(lines), self.field)


class NoOutcomesError(InputError):
    """Report a valid table that counts no trials."""


def _format_arm_lines(result: ArmImport) -> list[str]:
    header, *rows = result.format_rows()
    listed_rows = [
        (" ".join(name[:60].split()), *cells) for name, *cells in rows[:_MAX_LISTED_ARMS]
    ]
    lines = align_columns([header, *listed_rows], is_numeric=[False, True, True, True])
    if omitted_count := len(rows) - len(listed_rows):
        lines.append(f"and {omitted_count:,} more")
    return [f"| {line}" for line in lines]


def format_skipped_rows(row_numbers: Sequence[int], reason: str, row_count: int) -> str:
    """Return the note on ``row_count`` skipped rows, of which ``row_numbers`` are the first."""
    listed = format_truncated_list(row_numbers, row_count)
    label = "row" if row_count == 1 else "rows"
    return f"Left out {format_count(row_count, 'row')} {reason} ({label} {listed})."
