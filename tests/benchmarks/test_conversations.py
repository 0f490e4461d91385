import json

import pytest

from benchmarks.conversations.otlp import build_traces
from benchmarks.conversations.sampling import assign_split, sample_conversations
from benchmarks.conversations.summary import summarize_conversations


def build_call(call_id, order):
    return {"id": call_id, "function": {"name": "get_order", "arguments": {"order": order}}}


ROW = {
    "id": "row-1",
    "group": "label-of-the-task",
    "messages": [
        {"role": "system", "content": "Help with orders."},
        {"role": "assistant", "content": "Hello."},
        {"role": "user", "content": "Where are orders 1 and 2?"},
        {"role": "assistant", "tool_calls": [build_call("a", 1), build_call("b", 2)]},
        {"role": "tool", "tool_call_id": "b", "content": "Delivered"},
        {"role": "tool", "tool_call_id": "a", "content": "Shipped"},
        {"role": "assistant", "content": "One has shipped, and two was delivered."},
        {"role": "user", "content": "And order 3?"},
        {"role": "assistant", "content": "Checking.", "tool_calls": [build_call("c", 3)]},
        {"role": "user", "content": "Goodbye."},
    ],
}


def get_attributes(span):
    return {entry["key"]: entry["value"]["stringValue"] for entry in span["attributes"]}


def build_turn(verdict, cause=None, state="scored"):
    return {"verdict": verdict, "cause": cause, "scores": {"faithfulness": {"state": state}}}


def write_rows(path, labels):
    rows = [{"id": str(index), "group": f"task-{index // 2}"} | row for index, row in labels]
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return path


def list_ids(sample):
    return {outcome: sorted(row["id"] for row in rows) for outcome, rows in sample.items()}


def test_conversion_builds_one_trace_per_answered_turn():
    first, second = build_traces(ROW, start_time=1000)
    *children, root = first
    assert [span["name"] for span in first] == ["chat", "get_order", "get_order", "chat", "agent"]
    assert {span["parentSpanId"] for span in children} == {root["spanId"]}
    assert {span["traceId"] for span in first} == {root["traceId"]} != {second[-1]["traceId"]}
    assert get_attributes(root) == {
        "openinference.span.kind": "AGENT",
        "session.id": "row-1",
        "input.value": "Where are orders 1 and 2?",
        "output.value": "One has shipped, and two was delivered.",
    }
    assert "output.value" not in get_attributes(second[-1])


def test_conversion_matches_tool_results_by_call_id():
    tool_spans = map(get_attributes, build_traces(ROW, start_time=1000)[0][1:3])
    results = {span["input.value"]: span["output.value"] for span in tool_spans}
    assert results == {'{"order": 1}': "Shipped", '{"order": 2}': "Delivered"}


def test_conversion_includes_history_but_no_labels():
    traces = build_traces(ROW, start_time=1000)
    model_call = get_attributes(traces[1][0])
    assert model_call["llm.input_messages.0.message.content"] == "Help with orders."
    assert model_call["llm.input_messages.7.message.content"] == "And order 3?"
    assert "llm.input_messages.8.message.role" not in model_call
    assert ROW["group"] not in json.dumps(traces)


@pytest.mark.parametrize(
    ("file_name", "expected"),
    [
        ("tau2-shop.jsonl", {"successful": ["0"], "failed": ["1"]}),
        ("apb-shop.jsonl", {"successful": ["1", "2"], "failed": ["0"]}),
    ],
)
def test_outcome_uses_step_labels_only_for_apb_files(tmp_path, file_name, expected):
    labels = [
        {"success": True, "first_error_step": 0},
        {"success": False, "first_error_step": None},
        {"success": None, "first_error_step": None},
    ]
    path = write_rows(tmp_path / file_name, enumerate(labels))
    assert list_ids(sample_conversations(path, 5, "all", seed=0)) == expected


def test_sample_depends_on_seed_but_not_on_row_order(tmp_path):
    labels = [(index, {"success": index % 2 == 0}) for index in range(40)]
    path = write_rows(tmp_path / "rows.jsonl", labels)
    sample = sample_conversations(path, 3, "all", seed=0)
    assert [len(rows) for rows in sample.values()] == [3, 3]
    assert sample != sample_conversations(path, 3, "all", seed=1)
    assert sample == sample_conversations(write_rows(path, labels[::-1]), 3, "all", seed=0)


def test_splits_partition_task_groups(tmp_path):
    path = write_rows(tmp_path / "rows.jsonl", enumerate([{"success": True}] * 40))
    development, report = (
        sample_conversations(path, 40, split, seed=0)["successful"]
        for split in ("development", "report")
    )
    assert 0 < len(development) == 40 - len(report) < 40
    assert {row["group"] for row in development}.isdisjoint(row["group"] for row in report)
    # The SHA-256 of "abc" ends in 0xad, an odd number.
    assert assign_split("abc") == "report"


def test_summary_counts_conversation_once_for_several_failing_turns():
    summary = summarize_conversations(
        [
            [build_turn("fail", "hallucination"), build_turn("pass"), build_turn("fail", "leaks")],
            [build_turn("pass"), build_turn("not_judged", state="not_sampled")],
            [build_turn("not_judged", state="judge_error")],
            [build_turn("fail", "hallucination")],
        ]
    )
    assert vars(summary) == {
        "conversation_count": 4,
        "flagged_count": 2,
        "flagged_interval": pytest.approx((0.15, 0.85), abs=0.001),
        "turn_count": 7,
        "failing_turn_count": 3,
        "unjudged_turn_count": 2,
        "not_sampled_turn_count": 1,
        "judge_error_turn_count": 1,
        "causes": {"hallucination": 2, "leaks": 1},
    }


def test_summary_of_no_conversations_has_uninformative_interval():
    assert summarize_conversations([]).flagged_interval == (0, 1)
