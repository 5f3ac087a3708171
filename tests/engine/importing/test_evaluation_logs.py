"""Check the readers of evaluation logs against real outputs of Inspect and promptfoo."""

import copy
import json
import random
import shutil
import struct
import zipfile
from pathlib import Path

import pytest

from csb_engine.importing.evaluation_logs import documents
from csb_engine.importing.evaluation_logs.formats import detect_log_format, read_evaluation_log
from csb_engine.utils.errors import InputError

DATA = Path(__file__).parents[2] / "data" / "evaluation_logs"
INSPECT, PROMPTFOO = DATA / "inspect", DATA / "promptfoo"


def read_log(path):
    return read_evaluation_log([path], detect_log_format(path), lambda fraction: None)


def get_column(log, column, name=None):
    return [row[column] for row in log.table.to_pylist() if name in (None, row["name"])]


def compute_mean(log, column, name=None):
    values = [value for value in get_column(log, column, name) if value is not None]
    return sum(values) / len(values)


def write_json(path, document):
    path.write_text(json.dumps(document))
    return path


def write_archive(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, document in members.items():
            archive.writestr(name, json.dumps(document))
    return path


@pytest.fixture
def inspect_document():
    """Return a real Inspect log, reduced to its first scorer."""
    document = json.loads((INSPECT / "scorers.json").read_bytes())
    del document["results"]["scores"][1:]
    for sample in document["samples"]:
        sample["scores"] = {"match": sample["scores"]["match"]}
    return document


@pytest.fixture
def promptfoo_document():
    return json.loads((PROMPTFOO / "simple.json").read_bytes())


@pytest.mark.parametrize(
    "name",
    [
        "inspect/scorers.json",
        "inspect/errors.eval",
        "promptfoo/simple.json",
        "promptfoo/simple.csv",
    ],
)
def test_detection_ignores_the_file_name(tmp_path, name):
    assert detect_log_format(shutil.copy(DATA / name, tmp_path / "log.txt")) == name.split("/")[0]


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"model,Status,Score\na,PASS,1\n",
        b'text\n"x,Status,Score,Named Scores,y"\n',
        b'[{"eval": {"task_id": 1}}]',
        b'{"results": [{"model": "a", "score": 1}]}',
        b'{"eval": {"a": 1}}',
        b"PK\x03\x04" + bytes(26) + b"[Content_Types].xml",
        "name,cost\r".encode("utf-16"),
        b'"' + b"x" * 300_000,
    ],
    ids=range(9),
)
def test_other_files_are_not_detected(tmp_path, content):
    (tmp_path / "log.eval").write_bytes(content)
    for path in (tmp_path / "log.eval", tmp_path, tmp_path / "missing"):
        assert detect_log_format(path) is None


@pytest.mark.parametrize("name", ["models/small.eval", "models/large.eval", "errors.eval"])
def test_archive_mean_equals_the_reported_accuracy(name):
    header = json.loads(documents.read_zip_members(INSPECT / name, "header.json")["header.json"])
    log = read_log(INSPECT / name)
    expected = header["results"]["scores"][0]["metrics"]["accuracy"]["value"]
    assert compute_mean(log, "match") == pytest.approx(expected)
    assert (log.score_columns, log.open_questions) == (("match",), ())


def test_every_scorer_mean_equals_the_reported_metric():
    log = read_log(INSPECT / "scorers.json")
    assert log.score_columns == ("match", "rubric.grade", "rubric.is_short", "judge")
    assert log.open_questions == ()
    reported = json.loads((INSPECT / "scorers.json").read_bytes())["results"]["scores"]
    for column, score in zip(log.score_columns, reported, strict=True):
        expected = next(iter(score["metrics"].values()))["value"]
        assert compute_mean(log, column) == pytest.approx(expected)
    assert get_column(log, "rubric.grade") == [1, 0.5, 0, 0]
    assert get_column(log, "judge")[0] is None


def test_directory_has_one_arm_per_model_with_epochs_and_costs():
    fractions = []
    log = read_evaluation_log([INSPECT / "models"], "inspect", fractions.append)
    assert detect_log_format(INSPECT / "models") == "inspect"
    assert " ".join(log.table.column_names) == "name item epoch segment cost error file match"
    assert log.open_questions == ()
    for name, cost in {"mockllm/small": 0.001, "mockllm/large": 0.008}.items():
        keys = zip(get_column(log, "item", name), get_column(log, "epoch", name), strict=True)
        assert sorted(keys) == [(item, epoch) for item in "1234" for epoch in (1, 2)]
        assert get_column(log, "cost", name) == pytest.approx([cost] * 8)
    assert fractions == [0, 0.5]


def test_failed_sample_has_no_score_and_unknown_cost_is_null():
    log = read_log(INSPECT / "errors.eval")
    rows = {row["item"]: row for row in log.table.to_pylist()}
    assert [item for item, row in rows.items() if row["error"]] == ["2"]
    assert rows["2"]["match"] is None
    assert get_column(log, "cost") == [None] * 4


def test_stopped_run_asks_and_omits_the_cancelled_sample():
    log = read_log(INSPECT / "stopped.eval")
    assert get_column(log, "error") == [False, True]
    assert len(log.open_questions) == 1


def test_non_mean_reducer_asks():
    assert len(read_log(INSPECT / "reducer.eval").open_questions) == 1


def test_cancelled_run_with_every_sample_does_not_ask(tmp_path, inspect_document):
    log = read_log(write_json(tmp_path / "log", inspect_document | {"status": "cancelled"}))
    assert (log.open_questions, len(log.notes)) == ((), 1)


def test_unfinished_archive_is_read_from_its_journal(tmp_path, inspect_document):
    first, second, third, _ = inspect_document["samples"]
    members = {
        "_journal/start.json": {"version": 2, "eval": inspect_document["eval"]},
        "_journal/summaries/10.json": [third | {"id": 1}],
        "_journal/summaries/2.json": [first, second],
    }
    log = read_log(write_archive(tmp_path / "log", members))
    assert get_column(log, "match") == [0, 1]
    assert len(log.open_questions) == 1


@pytest.mark.parametrize(
    ("changes", "row_count", "question_count"),
    [
        ({}, 4, 1),
        ({"task_id": "b"}, 8, 1),
        ({"task_id": "b", "model_generate_config": {"temperature": 1}}, 8, 1),
        ({"task_id": "b", "task": "other"}, 8, 1),
        ({"task_id": "b", "model": "other", "task_args": {"level": 2}}, 8, 1),
        ({"task_id": "b", "model": "other"}, 8, 0),
    ],
)
def test_pooling_asks(tmp_path, inspect_document, changes, row_count, question_count):
    write_json(tmp_path / "a.json", inspect_document)
    inspect_document["eval"] |= changes
    write_json(tmp_path / "b.json", inspect_document)
    write_json(tmp_path / "logs.json", {})
    log = read_log(tmp_path)
    keys = {(row["name"], row["item"], row["epoch"]) for row in log.table.to_pylist()}
    assert len(keys) == log.table.num_rows == row_count
    assert len(log.open_questions) == question_count


def test_retry_supersedes_the_failed_sample(tmp_path, inspect_document):
    failed = copy.deepcopy(inspect_document) | {"status": "error", "results": None}
    failed["samples"][0] |= {"error": {"message": "Timeout"}, "scores": None}
    write_json(tmp_path / "b.json", failed)
    write_json(tmp_path / "a.json", inspect_document)
    assert get_column(read_log(tmp_path), "error") == [False] * 4


def test_skipped_file_in_a_directory_asks(tmp_path, inspect_document):
    write_json(tmp_path / "a.json", inspect_document)
    (tmp_path / "empty.eval").touch()
    assert len(read_log(tmp_path).open_questions) == 1


@pytest.mark.parametrize("answers", [["A", "B", "C", "C"], ["Yes", "No", "Yes", "Yes"]])
def test_answer_is_never_a_score(tmp_path, inspect_document, answers):
    for sample, answer in zip(inspect_document["samples"], answers, strict=True):
        sample["scores"]["choice"] = {"value": answer, "answer": answer}
    log = read_log(write_json(tmp_path / "log", inspect_document))
    assert (log.score_columns, len(log.open_questions)) == (("match",), 1)


@pytest.mark.parametrize("metrics", [{"accuracy": {"value": 0.25}}, {"f1": {"value": 0.75}}])
def test_mean_that_inspect_does_not_report_asks(tmp_path, inspect_document, metrics):
    inspect_document["results"]["scores"][0]["metrics"] = metrics
    assert len(read_log(write_json(tmp_path / "log", inspect_document)).open_questions) == 1


def test_grader_cost_is_excluded_and_nan_in_text_is_kept(tmp_path, inspect_document):
    sample = inspect_document["samples"][0]
    sample["id"] = 'a\\": NaN, -Infinity'
    sample["metadata"] = {"values": [float("nan"), float("-inf"), -1]}
    sample["model_usage"]["grader"] = {"total_cost": 5}
    row = read_log(write_json(tmp_path / "log", inspect_document)).table.to_pylist()[0]
    assert (row["item"], row["cost"]) == (sample["id"], pytest.approx(0.008))


@pytest.mark.parametrize("suffix", ["json", "csv"])
@pytest.mark.parametrize("stem", ["simple", "metrics", "repeat"])
def test_promptfoo_totals_equal_the_reported_metrics(stem, suffix):
    log = read_log(PROMPTFOO / f"{stem}.{suffix}")
    for prompt in json.loads((PROMPTFOO / f"{stem}.json").read_bytes())["results"]["prompts"]:
        name = prompt["provider"] + (f" / {prompt['label']}" if stem == "metrics" else "")
        metrics = prompt["metrics"]
        passes = get_column(log, "pass", name)
        assert passes.count(1) == metrics["testPassCount"]
        assert passes.count(0) == metrics["testFailCount"]
        assert sum(get_column(log, "error", name)) == metrics["testErrorCount"]
        totals = {"score" if stem == "metrics" else "pass": metrics["score"]}
        totals |= metrics["namedScores"] | {"cost": metrics["cost"] if suffix == "json" else 0}
        for column, expected in totals.items():
            total = sum(filter(None, get_column(log, column, name)))
            assert total == pytest.approx(expected, abs=0.015 if suffix == "csv" else 1e-12)


@pytest.mark.parametrize("suffix", ["json", "csv"])
def test_promptfoo_offers_a_choice_only_if_scores_differ(suffix):
    simple, metrics = (read_log(PROMPTFOO / f"{stem}.{suffix}") for stem in ("simple", "metrics"))
    assert simple.score_columns == ("pass",)
    assert metrics.score_columns == ("pass", "score", "exact", "length")
    assert simple.open_questions == metrics.open_questions == ()


def test_promptfoo_unreported_and_cached_costs_are_null():
    log = read_log(PROMPTFOO / "metrics.json")
    assert get_column(log, "cost", "flaky / plain") == [None] * 3
    assert get_column(log, "cost", "large / plain") == [0.008, 0.008, None]


@pytest.mark.parametrize(("suffix", "question_count"), [("json", 0), ("csv", 1)])
def test_promptfoo_repeats_are_epochs(suffix, question_count):
    log = read_log(PROMPTFOO / f"repeat.{suffix}")
    items = get_column(log, "item", "small")
    assert list(map(items.index, items)) == [0, 0, 2, 2]
    assert get_column(log, "epoch", "small") == [1, 2, 1, 2]
    assert len(log.open_questions) == question_count


@pytest.mark.parametrize(
    "edit",
    [
        lambda summary: summary["prompts"][1].update(provider="small"),
        lambda summary: summary["results"].pop(),
        lambda summary: summary["results"].append(summary["results"][0]),
        lambda summary: summary["results"][0]["gradingResult"].update(reason="No assertions"),
        lambda summary: summary["results"][0]["gradingResult"].update(metadata={"graderError": 1}),
    ],
)
def test_promptfoo_ambiguity_asks(tmp_path, promptfoo_document, edit):
    edit(promptfoo_document["results"])
    log = read_log(write_json(tmp_path / "log", promptfoo_document))
    assert len(log.open_questions) == 1
    assert len(set(get_column(log, "name"))) == 2


@pytest.mark.parametrize(("old", "new"), [("FAIL", "MAYBE"), ("0.00", "nan"), (",FAIL", "")])
def test_invalid_csv_cell_raises(tmp_path, old, new):
    (tmp_path / "log").write_text((PROMPTFOO / "simple.csv").read_text().replace(old, new))
    with pytest.raises(InputError):
        read_log(tmp_path / "log")


@pytest.mark.parametrize(
    "name", ["inspect/errors.eval", "inspect/scorers.json", "promptfoo/simple.json"]
)
def test_truncated_or_oversized_log_raises(tmp_path, monkeypatch, name):
    (tmp_path / "log").write_bytes((DATA / name).read_bytes()[:3000])
    with pytest.raises(InputError):
        read_log(tmp_path / "log")
    monkeypatch.setattr(documents, "MAX_DOCUMENT_BYTES", 1000)
    with pytest.raises(InputError):
        read_log(DATA / name)


@pytest.mark.parametrize(
    ("name", "limit"),
    [
        ("inspect/scorers.json", "MAX_VALUE_COUNT"),
        ("inspect/models", "MAX_ATTEMPT_COUNT"),
        ("promptfoo/simple.json", "MAX_ATTEMPT_COUNT"),
        ("promptfoo/simple.csv", "MAX_ATTEMPT_COUNT"),
    ],
)
def test_log_with_too_many_values_or_attempts_raises(monkeypatch, name, limit):
    monkeypatch.setattr(documents, limit, len(read_log(DATA / name).table) - 1)
    with pytest.raises(InputError):
        read_log(DATA / name)


@pytest.mark.parametrize("compression", ["zstd", "deflate"])
def test_member_larger_than_its_declared_size_raises(tmp_path, inspect_document, compression):
    path = tmp_path / "log"
    members = {"summaries.json": inspect_document["samples"], "header.json": inspect_document}
    source = write_archive(path, members) if compression == "deflate" else INSPECT / "errors.eval"
    content = bytearray(source.read_bytes())
    struct.pack_into("<I", content, content.rindex(b"PK\x01\x02") + 24, 100)
    path.write_bytes(content)
    with pytest.raises(InputError):
        read_log(path)


def test_corrupt_archive_is_never_misread_silently(tmp_path):
    original = (INSPECT / "errors.eval").read_bytes()
    expected = read_log(INSPECT / "errors.eval").table.sort_by("item")
    generator, error_count = random.Random(0), 0
    for _ in range(300):
        content = bytearray(original)
        content[-generator.randrange(1, 2500)] ^= 1 << generator.randrange(8)
        (tmp_path / "log").write_bytes(content)
        try:
            log = read_log(tmp_path / "log")
        except InputError:
            error_count += 1
        else:
            assert log.open_questions or log.table.sort_by("item") == expected
    assert error_count > 0
