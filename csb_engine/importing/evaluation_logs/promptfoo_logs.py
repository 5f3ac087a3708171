"""Convert promptfoo's JSON or CSV output to attempts. An arm is a provider with a prompt."""

from __future__ import annotations

import hashlib
from collections import Counter

import msgspec

from csb_engine.importing.evaluation_logs.attempts import (
    EvaluationLog,
    EvaluationLogBuilder,
    LoggedAttempt,
)
from csb_engine.importing.evaluation_logs.documents import check_attempt_count, decode_json
from csb_engine.importing.evaluation_logs.promptfoo_schema import (
    FAILURE_REASONS,
    PromptfooOutput,
    PromptfooPrompt,
    PromptfooResponse,
    PromptfooResult,
    decode_promptfoo_csv,
)
from csb_engine.utils.errors import InputError


def read_promptfoo_log(document: bytes) -> EvaluationLog:
    builder = EvaluationLogBuilder()
    if document[:1024].lstrip().startswith(b"{"):
        summary = decode_json(document, PromptfooOutput).results
    else:
        summary = decode_promptfoo_csv(document)
        builder.notes.append("promptfoo's CSV has no costs, and rounds scores to two decimals.")
    check_attempt_count(len(summary.results))
    names = _create_arm_names(summary.prompts, builder)
    items = _identify_items(summary.results, builder)
    seen = set()
    for result in sorted(summary.results, key=lambda r: (r.test_idx, r.prompt_idx)):
        if not 0 <= result.prompt_idx < len(names):
            raise InputError(f"The log is damaged: promptIdx {result.prompt_idx} has no prompt.")
        name, (item, epoch) = names[result.prompt_idx], items[result.test_idx]
        if (name, item, epoch) in seen:
            builder.open_questions.append(f"{name} has several results for one test; all are used.")
        seen.add((name, item, epoch))
        builder.attempts.append(_convert_result(result, name, item, epoch, builder))
    if len(seen) < len(names) * len(items):
        builder.open_questions.append("Not every provider and prompt ran every test.")
    # If every score equals "pass", as with one binary assertion, there is nothing to choose.
    rows = builder.attempts
    if all(value == row.scores["pass"] for row in rows for value in row.scores.values()):
        for row in rows:
            row.scores = {"pass": row.scores.get("pass")}
    return builder.build_log()


def _convert_result(
    result: PromptfooResult, name: str, item: str, epoch: int, builder: EvaluationLogBuilder
) -> LoggedAttempt:
    grading, response = result.grading_result, result.response or PromptfooResponse()
    # The result's "error" field also holds the message of a failed assertion, so it is not used.
    error = not result.success and (
        result.failure_reason == FAILURE_REASONS["ERROR"] or grading is None
    )
    scores: dict[str, float | None] = {}
    if grading and grading.reason == "No assertions":
        builder.open_questions.append("Tests without assertions are unscored, not passed.")
    elif not error:
        scores = {"pass": float(result.success), "score": result.score}
        for key, value in result.named_scores.items():
            scores[f"{key} (metric)" if key in ("pass", "score") else key] = value
    components = [grading, *(grading.component_results or ())] if grading else []
    if any(part and (part.metadata or {}).get("graderError") for part in components):
        builder.open_questions.append("A grader failed to run; its assertions count as failed.")
    # The result's own "cost" is 0 when the provider reports none.
    cost = response.cost
    if response.cached and not cost:
        cost = None
        builder.notes.append("The cost of a cached response is unknown, not 0.")
    return LoggedAttempt(name, item, epoch, None, cost, error, scores)


def _create_arm_names(prompts: list[PromptfooPrompt], builder: EvaluationLogBuilder) -> list[str]:
    has_several_prompts = len({prompt.label for prompt in prompts}) > 1
    names = [f"{p.provider} / {p.label}" if has_several_prompts else p.provider for p in prompts]
    counts = Counter(names)
    for name in (name for name in counts if counts[name] > 1):
        builder.open_questions.append(f"{counts[name]} arms are named {name}, so each is numbered.")
    return [f"{name} #{i}" if counts[name] > 1 else name for i, name in enumerate(names, 1)]


def _identify_items(
    results: list[PromptfooResult], builder: EvaluationLogBuilder
) -> dict[int, tuple[str, int]]:
    """Map each test index to an item and an epoch: --repeat gives every repeat its own index.

    An item is a digest of its test, so that it is the same in every log and in no other test.
    """
    items: dict[int, tuple[str, int]] = {}
    epochs: Counter[bytes] = Counter()
    for test_index, result in sorted({result.test_idx: result for result in results}.items()):
        key = msgspec.json.encode(result.test_case or test_index, order="sorted")
        epochs[key] += 1
        items[test_index] = (hashlib.sha256(key).hexdigest()[:12], epochs[key])
        if epochs[key] != result.repeat_index + 1:
            builder.open_questions.append("Identical tests are read as epochs of one item.")
    return items
