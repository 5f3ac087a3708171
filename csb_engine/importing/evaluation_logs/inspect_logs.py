"""Convert Inspect logs to attempts. An arm is a model, and a segment is a task."""

from __future__ import annotations

import math
from collections import Counter, defaultdict

from csb_engine.importing.evaluation_logs.attempts import (
    EvaluationLog,
    EvaluationLogBuilder,
    LoggedAttempt,
)
from csb_engine.importing.evaluation_logs.inspect_schema import InspectLog, InspectSample
from csb_engine.utils.formatting import format_truncated_list

_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_BOOLEAN_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}


def convert_inspect_logs(logs: list[InspectLog], builder: EvaluationLogBuilder) -> EvaluationLog:
    logs = _merge_retries(logs, builder)
    _check_pooling(logs, builder)
    has_several_tasks = len({log.eval.task for log in logs}) > 1
    last_epochs: Counter[tuple[str, str]] = Counter()
    for log in logs:
        model, task = log.eval.model, log.eval.task
        samples = [sample for sample in log.samples or () if not _is_cancelled(sample)]
        _check_run(log, samples, builder)
        epoch_offset = last_epochs[model, task]
        last_epochs[model, task] += max((sample.epoch for sample in samples), default=0)
        attempts = [
            LoggedAttempt(
                name=model,
                item=f"{task} / {sample.id}" if has_several_tasks else str(sample.id),
                epoch=epoch_offset + sample.epoch,
                segment=task,
                cost=usage.total_cost if (usage := sample.model_usage.get(model)) else None,
                error=sample.error is not None,
                scores=_convert_scores(sample),
                file=log.file_stem,
            )
            for sample in samples
        ]
        _check_reported_means(log, attempts, builder)
        builder.attempts += attempts
    _drop_non_numeric_scores(builder)
    return builder.build_log()


def _get_column_name(scorer: str, key: str) -> str:
    return scorer if key == scorer else f"{scorer}.{key}"


def _is_cancelled(sample: InspectSample) -> bool:
    """Test whether Inspect interrupted ``sample``, which is no failure of the model."""
    message = sample.error.get("message") if isinstance(sample.error, dict) else sample.error
    return str(message).startswith(("CancelledError(", "Cancelled("))


def _convert_value(value: object) -> float | None:
    """Convert a score by Inspect's rules. Return None if unscored, and NaN if not numeric."""
    if value is None:
        return None
    if isinstance(value, str):
        value = _GRADES.get(value, _BOOLEAN_WORDS.get(value.lower(), value))
    try:
        number = float(value) if isinstance(value, str | int | float) else math.nan
    except (ValueError, OverflowError):
        return math.nan
    return number if math.isfinite(number) else math.nan


def _convert_scores(sample: InspectSample) -> dict[str, float | None]:
    scores = {}
    for scorer, score in (sample.scores or {}).items():
        values = score.value if isinstance(score.value, dict) else {scorer: score.value}
        for key, value in values.items():
            name = _get_column_name(scorer, key)
            scores[name] = _convert_value(value)
            if value == score.answer and str(value).lower() in _BOOLEAN_WORDS:
                scores[name] = math.nan  # The scorer recorded the answer, not a grade of it.
    return scores


def _drop_non_numeric_scores(builder: EvaluationLogBuilder) -> None:
    """Drop each score with a non-numeric value: beside "A" and "B", "C" is not "correct"."""
    rows = builder.attempts
    if names := {k for row in rows for k, v in row.scores.items() if v and math.isnan(v)}:
        builder.open_questions.append(
            f"Scores with values that are not grades are omitted: {', '.join(sorted(names)[:10])}."
        )
        for row in rows:
            row.scores = {name: v for name, v in row.scores.items() if name not in names}


def _merge_retries(logs: list[InspectLog], builder: EvaluationLogBuilder) -> list[InspectLog]:
    """Merge the logs that share a ``task_id``, keeping the newest record of each sample."""
    runs: dict[tuple[str, str, str], InspectLog] = {}
    for log in sorted(logs, key=lambda log: (log.eval.created[:19], log.status == "success")):
        key = (log.eval.task_id, log.eval.task, log.eval.model)
        if key in runs:
            samples = [*(runs[key].samples or ()), *(log.samples or ())]
            log.samples = list({(str(s.id), s.epoch): s for s in samples}.values())
            builder.open_questions.append(
                f"{log.eval.model} on {log.eval.task} has a retried or copied log. "
                "Only the newest record of each sample is used."
            )
        runs[key] = log
    return list(runs.values())


def _check_pooling(logs: list[InspectLog], builder: EvaluationLogBuilder) -> None:
    """Ask unless the logs are different models on exactly the same task."""
    runs = [log.eval for log in logs]
    tasks = [(run.task, run.task_version, run.task_args, run.dataset.name) for run in runs]
    sample_ids = {frozenset(run.dataset.sample_ids or ()) for run in runs}
    if len(sample_ids) > 1 or any(task != tasks[0] for task in tasks):
        names = format_truncated_list(sorted({run.task for run in runs}))
        builder.open_questions.append(
            f"Runs of {names} with different samples or settings are pooled."
        )
    for (model, task), count in Counter((run.model, run.task) for run in runs).items():
        if count > 1:
            builder.open_questions.append(
                f"{count} runs of {model} on {task} are pooled as one arm."
            )
    if len(runs) > 1 and any(run.dataset.shuffled for run in runs):
        builder.notes.append("Shuffled items match across logs only with fixed ids or a seed.")


def _check_run(
    log: InspectLog, samples: list[InspectSample], builder: EvaluationLogBuilder
) -> None:
    ask, run = builder.open_questions.append, log.eval
    label = f"{run.model} on {run.task}"
    expected_count = len(run.dataset.sample_ids or ()) * (run.config.epochs or 1)
    if len(samples) < max(expected_count, 1) or (log.status != "success" and not expected_count):
        ask(f"{label} is incomplete: {len(samples):,} attempts, with status “{log.status}”.")
    elif log.status != "success":
        builder.notes.append(f"{label} has status “{log.status}”, but every attempt is logged.")
    if (run.config.epochs or 1) > 1 and (names := {*(run.config.epochs_reducer or ())} - {"mean"}):
        ask(f"{label} reduces epochs by {', '.join(sorted(names))}; here each is one attempt.")
    if log.invalidated:
        ask(f"{label} has invalidated samples, which are included.")
    if any(sample.model_fallbacks for sample in samples):
        ask(f"{label} includes answers from a fallback model.")
    if other_models := {name for sample in samples for name in sample.model_usage} - {run.model}:
        builder.notes.append(f"Costs exclude calls to {', '.join(sorted(other_models))}.")


def _check_reported_means(
    log: InspectLog, attempts: list[LoggedAttempt], builder: EvaluationLogBuilder
) -> None:
    """Ask about each score whose mean Inspect does not report, as with a custom metric."""
    reported_means: dict[str, list[float]] = defaultdict(list)
    for score in log.results.scores if log.results else ():
        reported_means[_get_column_name(score.scorer, score.name)] += [
            metric.value
            for key, metric in score.metrics.items()
            if key in ("accuracy", "mean", "all") and isinstance(metric.value, float)
        ]
    for name, metric_values in reported_means.items():
        item_values = defaultdict(list)
        for attempt in attempts:
            if (value := attempt.scores.get(name)) is not None:
                item_values[attempt.item].append(value)
        if not item_values:
            continue
        mean = sum(sum(values) / len(values) for values in item_values.values()) / len(item_values)
        if math.isfinite(mean) and not any(math.isclose(mean, v) for v in metric_values):
            builder.open_questions.append(
                f"The mean of “{name}” for {log.eval.model} on {log.eval.task} is {mean:.4g}, "
                "but Inspect reports no such accuracy or mean."
            )
