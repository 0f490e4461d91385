import json

import pytest
from django.db import DatabaseError, transaction

from evals.scoring.models import KnownAnswer
from goldens.models import CaseText, GoldenSet, GoldenVersion
from tests.goldens.harness import (
    TRAJECTORY_RED_LINE,
    build_lookup_case,
    build_skipping_agent,
    passing_agent,
)

SET_URL = "/api/v1/golden-sets/support"


def upload_cases(api, *cases, query=""):
    lines = "\n".join(map(json.dumps, cases))
    return api.post(f"{SET_URL}/import{query}", lines, content_type="application/octet-stream")


def export_cases(api, version):
    return [
        json.loads(line)
        for line in api.get(f"{SET_URL}/export?version={version}").content.splitlines()
    ]


def test_import_updates_by_id_and_removes_only_with_replace(api):
    upload_cases(api, {"id": "a", "input": "1"}, {"id": "b", "input": "2"})
    counts = upload_cases(api, {"id": "b", "input": "two"}, {"id": "c", "input": "3"}).json()
    assert counts == {"added": 1, "changed": 1, "unchanged": 0, "removed": 0}
    assert [case["input"] for case in export_cases(api, "draft")] == ["1", "two", "3"]
    assert (
        upload_cases(api, {"id": "c", "input": "3"}, query="?replace=true").json()["removed"] == 2
    )
    assert CaseText.objects.count() == 1


def test_invalid_row_aborts_import(api):
    response = upload_cases(api, {"id": "a", "input": "q"}, {"id": "b"})
    assert (response.status_code, response.json()["detail"][:6]) == (400, "Line 2")
    assert not GoldenSet.objects.exists()


def test_falsy_references_survive_import_edit_diff_and_export(api):
    values = [0, False, "", None, "a\0", 10**30]
    cases = [
        {"id": f"c{index}", "input": {"z": 1, "a": 2}, "reference": value}
        for index, value in enumerate(values)
    ]
    upload_cases(api, *cases)
    api.post(f"{SET_URL}/publish", {})
    assert json.dumps(export_cases(api, 1)) == json.dumps(cases)

    for case, value in zip(cases, [False, "", None, 0], strict=False):
        assert (
            api.put(f"{SET_URL}/cases/{case['id']}", case | {"reference": value}).status_code == 200
        )
    changes = api.get(f"{SET_URL}/diff?content=true").json()["results"]
    actual = [
        [change["fields"], change["old"]["reference"], change["new"]["reference"]]
        for change in changes
    ]
    expected = [[["reference"], *pair] for pair in [(0, False), (False, ""), ("", None), (None, 0)]]
    assert json.dumps(actual) == json.dumps(expected)
    assert api.get(f"{SET_URL}/cases?version=1&offset=5").json()["results"] == cases[5:]


def test_versions_are_numbered_hashed_by_content_and_restorable(api):
    a, b = {"id": "a", "input": "1"}, {"id": "b", "input": "2"}
    upload_cases(api, a, b)
    first = api.post(f"{SET_URL}/publish", {"reason": "The start."}).json()
    assert (first["number"], first["reason"], first["author"][:8]) == (1, "The start.", "key test")
    assert api.post(f"{SET_URL}/publish", {}).json()["created"] is False

    api.delete(f"{SET_URL}/cases/a")
    api.post(f"{SET_URL}/cases", {"id": "x/y", "input": "3"})
    assert api.post(f"{SET_URL}/publish", {}).json()["digest"] != first["digest"]
    changes = api.get(f"{SET_URL}/diff?old=1&new=2").json()["results"]
    assert [(change["id"], change["change"]) for change in changes] == [
        ("a", "removed"),
        ("x/y", "added"),
    ]
    assert export_cases(api, 1) == [a, b]

    api.post(f"{SET_URL}/versions/1/restore")
    third = api.post(f"{SET_URL}/publish", {}).json()
    assert (third["number"], third["digest"]) == (3, first["digest"])


@pytest.mark.parametrize(
    "change",
    [
        lambda: GoldenVersion.objects.update(manifest=[]),
        lambda: GoldenVersion.objects.all()._raw_delete("default"),
        lambda: CaseText.objects.update(body='{"id": "a", "input": "easy"}'),
        lambda: CaseText.objects.update(outline={"tags": []}),
        lambda: CaseText.objects.update(published=False),
        lambda: CaseText.objects.all().delete(),
    ],
)
def test_database_rejects_changes_to_published_data(gate, change):
    gate.publish_cases(build_lookup_case("a"))
    with pytest.raises(DatabaseError, match="immutable"), transaction.atomic():
        change()


def test_concurrent_case_edits_conflict(api):
    upload_cases(api, {"id": "a", "input": "1"})
    headers = {"If-Match": api.get(f"{SET_URL}/cases/a").json()["digest"]}
    assert api.put(f"{SET_URL}/cases/a", {"input": "first"}, headers=headers).status_code == 200
    assert api.put(f"{SET_URL}/cases/a", {"input": "second"}, headers=headers).status_code == 409
    assert api.post(f"{SET_URL}/cases", {"id": "a", "input": "third"}).status_code == 409


def test_only_published_universal_references_become_known_answers(gate):
    gate.publish_cases(
        {"id": "a", "input": "How long are returns?", "reference": "30 days.", "universal": True},
        {"id": "b", "input": "Where is my order?", "reference": "In Leeds."},
    )
    assert [answer.text for answer in KnownAnswer.objects.all()] == ["30 days."]


def test_case_detail_lists_run_history(gate, api):
    gate.publish_cases(build_lookup_case("a"))
    gate.freeze_criteria(TRAJECTORY_RED_LINE, trials=2)
    gate.run_agent(passing_agent, release="1")
    gate.run_agent(build_skipping_agent("a"), release="2")
    runs = api.get(f"{SET_URL}/cases/a").json()["runs"]
    assert [(run["release"], run["passed"], run["failed"]) for run in runs] == [
        ("2", 0, 2),
        ("1", 2, 0),
    ]


def test_other_project_key_gets_404(gate, api_with, other_project):
    gate.publish_cases(build_lookup_case("a"))
    gate.freeze_criteria(TRAJECTORY_RED_LINE)
    run = gate.run_agent(passing_agent)["run"]
    other_api = api_with("full", other_project)
    for url in (
        f"{SET_URL}/export",
        f"{SET_URL}/versions/1",
        "/api/v1/criteria/support",
        f"/api/v1/gate/runs/{run}",
    ):
        assert other_api.get(url).status_code == 404
