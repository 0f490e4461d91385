"""Snapshots of scoring behaviour, each recorded under the edition that declares it.

After a change of behaviour, increment a revision in `evals.judges.revisions`, then record with
UPDATE_SNAPSHOTS=1. A snapshot is never rewritten under the same edition; after adding a case or
a field, delete the snapshots and record them on unchanged product code. Names, comments and the
wording of reasons are not behaviour.
"""

import hashlib
import json
import os
import pkgutil
import re
from importlib import import_module
from importlib.metadata import EntryPoint
from pathlib import Path

import pytest
import yaml

from evals.checks import plugins
from evals.judges.local.classifier import STATE_WEIGHTS_FILE, WEIGHTS_FILE
from evals.judges.local.runtime.model_registry import ALL_MODELS
from evals.judges.revisions import KIND_REVISIONS, build_edition, is_current_edition
from evals.scoring.actions.evaluators import build_draft_version
from evals.scoring.evaluators import engine
from evals.scoring.evaluators.inputs import EvaluatorInput
from evals.scoring.evaluators.kinds import EVALUATOR_KINDS, JudgeRequirement
from goldens.criteria.schema import TRAJECTORY_EVALUATORS
from goldens.trajectories.constraints import Trajectory
from goldens.trajectories.evaluators import evaluate_trajectory
from sluiceway_sdk.attributes import SIDE_EFFECT
from tests.builders import build_span, build_trace_request, store_traces
from tests.scripted_model import ScriptedModel, build_score_completion, build_verdicts_response
from traces.queries import load_views

SNAPSHOT_DIRECTORY = Path(__file__).with_name("revision_snapshots")
CASES = yaml.safe_load(Path(__file__).with_name("revision_cases.yaml").read_text())
CONFIGS = {
    "assertions": {"assertions": ["Mentions 30 days", "Does not offer a voucher"]},
    "g_eval": {"criteria": "Is polite.", "inputs": ["question", "answer", "tool_calls"]},
    "json_schema": {"json_schema": {"type": "object", "required": ["days"]}},
    "python": {"function": "count_words"},
    "regex": {"pattern": r"\d+ days"},
}
JUDGE_TYPES = {
    JudgeRequirement.NO_JUDGE: [()],
    JudgeRequirement.ANY_JUDGE: [("local",), ("remote",), ("local", "remote")],
    JudgeRequirement.REMOTE_JUDGE: [("remote",)],
}
TRAJECTORY = {
    "required": [{"tool": "lookup", "arguments": {"order": "A-17"}}],
    "forbidden": [{"tool": "cancel"}],
}
RULE_PACKAGES = ["evals.text", "evals.judges.local"]
# Quantised inference differs slightly between processors.
LOCAL_TOLERANCE = 0.1


def count_words(trace):
    return len(trace.output.split()) if trace.output else None


def build_request(side_effects=(), **options):
    request = build_trace_request(**options)
    spans = request.resource_spans[0].scope_spans[0].spans
    root = spans[-1]
    for index, order in enumerate(side_effects):
        attributes = {
            "openinference.span.kind": "TOOL",
            "tool.name": "refund",
            "input.value": json.dumps({"order": order}),
            "output.value": "refunded",
            SIDE_EFFECT: True,
        }
        start_ns = root.start_time_unix_nano + (index + 1) * 20 * 10**6
        spans.append(build_span("refund", attributes, parent=root, start_ns=start_ns))
    return request


@pytest.fixture
def views(project):
    traces = store_traces(project, [build_request(**options) for options in CASES.values()])
    loaded = load_views(traces)
    return {name: loaded[trace.pk] for name, trace in zip(CASES, traces, strict=True)}


def build_mixed_response(request):
    """Reply with each kind of verdict in turn, so that the aggregation of replies is recorded."""
    if '"steps"' in request.instructions:
        return {"steps": ["Read the answer."]}
    if '"verdicts"' not in request.instructions:
        return build_score_completion(4, {"4": 0.6, "2": 0.4})
    labels = ["supported", "unsupported", "contradicted"]
    count = len(request.judge_input["statements"])
    offset = len(request.judge_input["statements"][0]) if count else 0
    return build_verdicts_response(*(labels[(offset + index) % 3] for index in range(count)))


def compute_digest(value):
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def assert_matches_snapshot(name, edition, behaviour, tolerance=1e-9):
    """Compare `behaviour`, a flat dict, with the snapshot `name` recorded under `edition`."""
    path = SNAPSHOT_DIRECTORY / f"{name}.json"
    snapshot = json.loads(path.read_text()) if path.exists() else {}
    if snapshot.pop("edition", None) == edition:
        assert behaviour == pytest.approx(snapshot, abs=tolerance), (
            f"{name} scores differently under edition {edition}. Increment a revision."
        )
        return
    assert os.environ.get("UPDATE_SNAPSHOTS"), f"Record edition {edition} with UPDATE_SNAPSHOTS=1."
    path.write_text(json.dumps({"edition": edition} | behaviour, indent=1) + "\n")


@pytest.mark.parametrize(
    ("kind", "judge_types"),
    [
        pytest.param(name, judge_types, id="-".join([name, *judge_types]))
        for name, kind in EVALUATOR_KINDS.items()
        for judge_types in JUDGE_TYPES[kind.needs]
    ],
)
def test_evaluator_scores_match_declared_revision(admin, views, monkeypatch, kind, judge_types):
    entry_point = EntryPoint("count_words", f"{__name__}:count_words", plugins.ENTRY_POINT_GROUP)
    monkeypatch.setattr(plugins, "get_installed_plugins", lambda: {entry_point.name: entry_point})
    with ScriptedModel(build_mixed_response) as model:
        options = {"config": CONFIGS.get(kind, {})}
        if judge_types[-1:] == ("remote",):
            options["strong_judge" if "local" in judge_types else "judge"] = model.create_judge(
                admin.project
            )
        if len(judge_types) == 2:
            # The widest margin escalates every model verdict, whatever the processor.
            options["doubt"] = 1
        version = build_draft_version(admin, kind, **options)
        requests = [(version, EvaluatorInput.from_view(view)) for view in views.values()]
        results = engine.compute_scores(requests, purpose="snapshot")

    behaviour = {}
    for name, result in zip(views, results, strict=True):
        behaviour[f"{name}.state"] = result.raw_score.state.value
        behaviour[f"{name}.value"] = result.raw_score.value
        behaviour[f"{name}.claims"] = compute_digest([c.text for c in result.raw_score.evidence])
    if judge_types == ("remote",):
        bodies = sorted(json.dumps(request.body, sort_keys=True) for request in model.requests)
        behaviour["requests"] = compute_digest(bodies)
    tolerance = LOCAL_TOLERANCE if "local" in judge_types else 1e-9
    name = "-".join([kind, *judge_types])
    assert_matches_snapshot(name, build_edition(kind, *judge_types), behaviour, tolerance)


@pytest.mark.parametrize("kind", TRAJECTORY_EVALUATORS)
def test_trajectory_scores_match_declared_revision(views, kind):
    expected = Trajectory.model_validate(TRAJECTORY)
    behaviour = {
        name: evaluate_trajectory(expected, view)[kind].value for name, view in views.items()
    }
    assert_matches_snapshot(kind, build_edition(kind), behaviour)


def collect_wording_rules():
    """Return the module-level patterns and word sets of the local judge, without their names."""
    rules = set()
    for package in map(import_module, RULE_PACKAGES):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            for value in vars(import_module(module.name)).values():
                if isinstance(value, re.Pattern):
                    rules.add(f"{value.flags} {value.pattern}")
                elif isinstance(value, frozenset) and all(isinstance(x, str) for x in value):
                    rules.add(" ".join(sorted(value)))
    return sorted(rules)


def test_local_judge_parameters_match_declared_revision():
    """Catch changes that move the cases' scores by less than `LOCAL_TOLERANCE`, or not at all."""
    weights = json.loads(WEIGHTS_FILE.read_text())
    state_weights = json.loads(STATE_WEIGHTS_FILE.read_text())
    behaviour = {
        "models": " ".join(sorted(model.revision for model in ALL_MODELS)),
        "weights": compute_digest(sorted(sorted(group.values()) for group in weights.values())),
        "state_weights": compute_digest(sorted(state_weights.values())),
        "wording_rules": compute_digest(collect_wording_rules()),
    }
    kinds = [
        name
        for name, kind in sorted(EVALUATOR_KINDS.items())
        if kind.needs is JudgeRequirement.ANY_JUDGE
    ]
    edition = " ".join(build_edition(name, "local") for name in kinds)
    assert_matches_snapshot("local-parameters", edition, behaviour)


def test_every_kind_declares_revision():
    assert set(KIND_REVISIONS) == {*EVALUATOR_KINDS, *TRAJECTORY_EVALUATORS}


@pytest.mark.parametrize(
    ("edition", "judge_types", "is_revision_1"),
    [
        ("9c1e04ab", ["local"], True),
        ("12345678", ["local", "remote"], True),
        ("", ["remote"], True),
        ("", [], True),
        ("1.1", ["local"], True),
        ("", ["local"], False),
    ],
)
def test_stored_editions_count_as_revision_1(monkeypatch, edition, judge_types, is_revision_1):
    monkeypatch.setattr("evals.judges.revisions.JUDGE_REVISIONS", {"local": 1, "remote": 1})
    monkeypatch.setitem(KIND_REVISIONS, "faithfulness", 1)
    assert is_current_edition(edition, "faithfulness", *judge_types) is is_revision_1
    monkeypatch.setitem(KIND_REVISIONS, "faithfulness", 2)
    assert not is_current_edition(edition, "faithfulness", *judge_types)
