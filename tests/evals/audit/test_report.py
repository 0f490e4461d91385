import pytest

from evals.audit import tasks
from evals.audit.estimates import load_rate_correction
from evals.audit.judge_status import load_drifting_judges, load_judge_statuses
from evals.audit.labelling import LabelSubmission, label_items
from evals.audit.models import Item, LabelSource, Replay
from evals.audit.report import load_current_reports, load_reports
from evals.core.statistics import WeightedRate
from evals.scoring.models import JudgingSettings, Score
from tests.judging import revise_named_evaluator
from tests.scripted_model import ScriptedFailure


def load_trust_level(audit_scenario):
    return load_judge_statuses([audit_scenario.version.pk])[audit_scenario.version.pk].status


@pytest.mark.parametrize(
    ("correct_passes", "false_passes", "false_failures", "correct_failures", "expected"),
    [
        (20, 0, 0, 20, "trusted"),
        (10, 10, 5, 5, "not_trusted"),
        (10, 10, 5, 4, "unproven"),
        (40, 0, 0, 0, "unproven"),
        (29, 1, 0, 0, "unproven"),
        (25, 15, 0, 0, "not_trusted"),
    ],
)
def test_trust_level_follows_labels(
    scenario, correct_passes, false_passes, false_failures, correct_failures, expected
):
    scenario.send_traces(correct_passes, false_passes, false_failures, correct_failures)
    assert load_trust_level(scenario) == "unproven"

    scenario.submit_true_labels()

    assert (
        load_trust_level(scenario)
        == load_current_reports(scenario.operator)["faithfulness"].status
        == expected
    )


def test_drift_is_detected_when_judge_starts_missing_failures(scenario):
    scenario.send_traces(correct_passes=20, correct_failures=10, days_ago=15)
    scenario.submit_true_labels()
    assert load_drifting_judges(scenario.project) == []

    scenario.send_traces(correct_passes=15, false_passes=12, correct_failures=3)
    scenario.submit_true_labels()

    ((version, message),) = load_drifting_judges(scenario.project)
    assert (version, "from 100% (30 labels) to 60%" in message) == (scenario.version, True)
    earlier, recent = load_current_reports(scenario.operator)["faithfulness"].weeks
    assert earlier.kappa.value == 1 > recent.kappa.high


def test_filtered_rate_is_corrected_with_matching_labels_only(scenario, django_assert_num_queries):
    scenario.send_traces(correct_passes=12, release="1")
    scenario.send_traces(correct_passes=6, false_passes=6, release="2")
    scenario.submit_true_labels()

    with django_assert_num_queries(1):
        correction = load_rate_correction(
            scenario.project, scenario.version.pk, WeightedRate.from_counts(900, 900), release="2"
        )

    assert (correction.raw, correction.corrected.value, correction.labels) == (1, 0.5, 12)
    assert "Few labels" in correction.caveat
    assert 30 < correction.labels_to_halve < 60


def test_evaluator_rate_is_corrected_with_labels_of_all_versions(scenario):
    scenario.send_traces(correct_passes=5, false_passes=5)
    revise_named_evaluator(scenario.project, "faithfulness", threshold=0.77)
    scenario.send_traces(correct_passes=10)
    scenario.submit_true_labels(Item.objects.exclude(audit__version=None))

    judge_rate, evaluator_id = WeightedRate.from_counts(20, 20), scenario.version.evaluator_id
    correction = load_rate_correction(scenario.project, None, judge_rate, evaluator_id=evaluator_id)
    assert (correction.labels, correction.corrected.value) == (20, 0.75)

    Score.objects.filter(version=scenario.version).update(sample_role="replaced")
    correction = load_rate_correction(scenario.project, None, judge_rate, evaluator_id=evaluator_id)
    assert (correction.labels, correction.corrected.value) == (10, 1)


def test_demo_labels_are_disclosed_in_caveats(scenario):
    scenario.send_traces(correct_passes=1)
    label_items(
        scenario.operator,
        [LabelSubmission(scenario.items.get().pk, "pass")],
        source=LabelSource.DEMO,
    )

    assert (
        "demo"
        in load_rate_correction(
            scenario.project, scenario.version.pk, WeightedRate.from_counts(1, 1)
        ).caveat
    )
    assert load_current_reports(scenario.operator)["faithfulness"].demo_labels == 1
    assert "demo" in load_judge_statuses([scenario.version.pk])[scenario.version.pk].explanation


def test_caveat_reports_too_few_skipped_and_stale_labels(scenario):
    scenario.send_traces(correct_passes=8, days_ago=3)
    scenario.submit_true_labels(scenario.items[:4])
    skips = [LabelSubmission(item.pk, "skip") for item in scenario.items.filter(state="open")]
    label_items(scenario.operator, skips, source=LabelSource.API)
    scenario.send_traces(correct_passes=9)

    report = load_current_reports(scenario.operator)["faithfulness"]

    assert (report.corrected_rate, report.interval) == (None, None)
    for fragment in ("Too few labels", "skipped 4 of 8", "newer than the last labelled"):
        assert fragment in report.caveat


def test_better_threshold_is_proposed_and_can_be_adopted(scenario, api):
    mostly_supported_answer = "It is fine. It is here. It is blue. It is doubted."
    scenario.send_answers(
        ["It is fine."] * 10 + [mostly_supported_answer] * 12 + ["It is bad doubted."] * 10
    )
    scenario.submit_true_labels()
    url = f"/api/v1/audit/reports/{scenario.audit.pk}"

    proposal = api.get(url).json()["proposal"]

    assert 0 < proposal["threshold"] <= 0.75
    assert (proposal["contest"]["after"], proposal["contest"]["fixed"]) == (1, 12)
    request_body = {"threshold": proposal["threshold"]}
    response = api.post(f"{url}/threshold", request_body, format="json")
    assert response.json()["version"] == scenario.version.number + 1
    assert api.post(f"{url}/threshold", request_body, format="json").status_code == 409


@pytest.fixture
def start_replay(scenario, api):
    scenario.send_traces(correct_passes=10, false_passes=6, correct_failures=4)
    scenario.submit_true_labels()

    def post_replay(**options):
        body = {"config": {"guidance": "Be strict."}} | options
        return api.post(
            f"/api/v1/audit/reports/{scenario.audit.pk}/replays", body, format="json"
        ).json()

    return post_replay


def test_replay_estimates_cost_compares_kappa_and_can_be_adopted(scenario, api, start_replay):
    request_count = len(scenario.model.requests)
    assert start_replay(dry_run=True)["estimated_cost_usd"] > 0
    assert (len(scenario.model.requests), Replay.objects.count()) == (request_count, 0)

    url = f"/api/v1/audit/replays/{start_replay()['id']}"
    assert api.post(f"{url}/adopt").status_code == 409
    tasks.advance_replays()

    result = api.get(url).json()["result"]
    assert (result["after"], result["fixed"], result["broken"]) == (1, 6, 0)
    assert result["before"] == pytest.approx(
        load_current_reports(scenario.operator)["faithfulness"].kappa
    )
    assert result["gain"]["low"] > 0
    api.post(f"{url}/adopt")
    scenario.version.evaluator.refresh_from_db()
    assert scenario.version.evaluator.current.config == {"guidance": "Be strict."}


def test_failed_replay_records_judge_error(scenario, start_replay):
    start_replay()
    scenario.model.script = lambda _: ScriptedFailure(404, "no such model")

    tasks.advance_replays()

    failed_replay = Replay.objects.get()
    assert (failed_replay.state, failed_replay.result) == ("failed", None)
    assert "no such model" in failed_replay.last_error


def test_replay_fails_when_daily_budget_is_exhausted(scenario, start_replay):
    start_replay()
    JudgingSettings.objects.update(daily_budget_usd=0)

    tasks.advance_replays()

    assert "budget" in Replay.objects.get(state="failed").last_error


def test_labels_of_replaced_version_do_not_make_successor_trusted(scenario):
    scenario.send_traces(correct_passes=20, correct_failures=20)
    scenario.submit_true_labels(Item.objects.all())
    assert [report.status for report in load_reports(scenario.operator)] == ["trusted"] * 2

    revise_named_evaluator(scenario.project, "faithfulness", threshold=0.4)
    overall, replaced = load_reports(scenario.operator)
    assert (overall.status, "from before faithfulness v3" in overall.caveat) == ("unproven", True)
    assert "has a newer version" in replaced.caveat
