"""Upgrade the data that earlier releases wrote, and compare all of it.

In `released/`, `0.1.0.zip` is a backup from commit 948990a after the loop of `tests/e2e`, and
`81ea8fb.zip` one from that commit after `seed.py`. `python -m tests.platform.released` writes
them. Their secrets protect nothing else.
"""

import gzip
import html
import json
import os
import re
import subprocess
import uuid
from collections import Counter
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache, partial
from operator import itemgetter
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.instance import Instance, wait_until
from tests.platform.released import seed
from tests.platform.released.clients import (
    Browser,
    load_tables,
    run_query,
    send_trace,
    sign_in_as_admin,
)
from tests.platform.released.responses import fetch_response
from tests.scripted_model import ScriptedModel

# The first test of each release includes its restore, migration and start.
pytestmark = pytest.mark.timeout(900)

RELEASED_DIRECTORY = Path(__file__).with_name("released")
RELEASES = ["0.1.0", "81ea8fb"]


def convert_score_flags(row):
    row = dict(row)
    current, superseded = row.pop("current"), row.pop("superseded")
    counted, representative = row.pop("counted"), row.pop("representative")
    visibility = {(True, False): "displayed", (False, False): "hidden", (False, True): "superseded"}
    role = {(True, True): "counted", (False, True): "replaced", (False, False): "unsampled"}
    return row | {
        "visibility": visibility[current, superseded],
        "sample_role": role[counted, representative],
    }


# A migration that renames, converts or drops a column or a table declares it here. A function gets
# a released row and returns the row that is expected after the migration. For example:
#     "evals_job": lambda row: {"requested" if k == "wanted" else k: v for k, v in row.items()}
ROW_MAPPINGS = {"evals_score": convert_score_flags}
# Released table name -> current table name.
TABLE_MAPPINGS = {}

# Columns that `migrate` may change, as `table.column`.
CHANGED_COLUMNS = {
    # The local judge has changed since, so its evaluators get a new version.
    "0.1.0": {"evals_evaluator.current_id"},
    "81ea8fb": set(),
}
QUEUE_TABLES = [
    "audit_notice",
    "evals_job",
    "traces_changedtrace",
    "traces_stalesummary",
    "trends_uncounted",
    "triage_ungroupedtrace",
]
# What a running instance may change, as `table` or `table.column`. `migrate` may change none of it.
VOLATILE_DATA = {
    "cache",  # Heartbeats and rate limits.
    "django_session",  # Sessions expire.
    "accounts_signinlink",  # Links expire, and `up` prints a new one.
    "evals_cachedreply",  # Deleted after 30 days.
    "traces_ingestcount",  # Old counters are deleted.
    # The scheduler's state.
    "evals_judgingsettings.judged_since_review",
    "evals_judgingsettings.pace",
    "evals_judgingsettings.reviewed_at",
    "evals_judgingsettings.served_at",
    # Queues, with their leases. Only the project `backlog` has rows in them.
    *QUEUE_TABLES,
    "goldens_openrun",  # A gate run is closed when its runner is silent.
}

# Tables of Django and django-allauth that only single sign-on fills, or that nothing uses.
EMPTY_TABLES = {
    "account_emailaddress",
    "account_emailconfirmation",
    "accounts_user_groups",
    "accounts_user_user_permissions",
    "auth_group",
    "auth_group_permissions",
    "socialaccount_socialaccount",
    "socialaccount_socialapp",
    "socialaccount_socialtoken",
}

# The next four list patterns for `route:field.field`, where `*` matches anything. List indexes are
# omitted, and a route's parameters keep their braces.

# Values that depend on the current time or on the running processes. They are not compared.
VOLATILE_FIELDS = [
    "status:*",
    # Periods that end now.
    "failure-modes/{mode_id}:trend",
    "ingest:*_stored",
    "judging/cost:*",
    # Invitations and keys expire.
    "invitations:results",
    "keys:results.state",
]
# Lists, newest first, that may have gained entries. The released entries are still compared.
GROWING_LISTS = [
    "alerts:results",  # Traffic has stopped since the backup.
    "changes:results",
    "evaluators/{name}/versions:results",
]
# Prose that has been reworded since the releases. It must still be a non-empty string.
REWORDED_FIELDS = [
    "audit/report*caveat",
    "audit/reports/{audit_id}:proposal.reason",
    "dashboards/overview:*correction.caveat",
    "failure-modes/{mode_id}:advice.action",
    "gate/runs/*.problems.text",
    "evaluator-kinds:*.description",
    "traces/{trace_id}:scores.*.reason",
    # Not reworded: the releases listed tied judges in an order that depended on the query plan.
    "failure-modes/{mode_id}:advice.evidence",
]
# Intended changes of meaning since a release. They are not compared.
CHANGED_FIELDS = {
    "0.1.0": [
        # The local judge's evaluators have a new version.
        "backfill-quote:version",
        "evaluators*version.author",
        "evaluators*version.created_at",
        "evaluators*version.id",
        "evaluators*version.number",
        # Their audits restart.
        "audit/report*caveat",
        "audit/report*current",
        "dashboards/overview:dimensions.*.trust",
        # The gate pins the old versions, so it must be frozen again.
        "gate/estimate:",
    ],
    "81ea8fb": [],
}


@dataclass
class Upgrade:
    release: str
    instance: Instance
    database_url: str
    browser: Browser
    model: ScriptedModel
    api_key: str
    # Table name -> rows: as restored, after `migrate`, and after the workers have caught up.
    released_tables: dict
    migrated_tables: dict
    running_tables: dict
    # (route, path, released response, current response)
    responses: list


@contextmanager
def create_database():
    """Yield the URL of an empty database on the test session's Postgres."""
    server_url, name = os.environ["DATABASE_URL"], f"upgrade_{uuid.uuid4().hex}"
    run_query(server_url, f"CREATE DATABASE {name}")
    try:
        yield urlsplit(server_url)._replace(path=name).geturl()
    finally:
        run_query(server_url, f"DROP DATABASE {name} WITH (FORCE)")


def count_queued_rows(database_url):
    tables = load_tables(database_url)
    return sum(len(tables[TABLE_MAPPINGS.get(name, name)]) for name in QUEUE_TABLES)


def load_released_responses(release, model_url):
    text = gzip.decompress((RELEASED_DIRECTORY / f"{release}.json.gz").read_bytes()).decode()
    return json.loads(re.sub(r'(?<="base_url": ")[^"]+', model_url, text))


@contextmanager
def upgrade_release(release, directory):
    """Restore, migrate and start. Everything that is compared is read before a test can write."""
    with create_database() as database_url, ScriptedModel(seed.respond_as_judge) as model:
        instance = Instance(directory, env={"DATABASE_URL": database_url})
        instance.run("restore", RELEASED_DIRECTORY / f"{release}.zip")
        # The port of the backup's remote judges may now belong to another program.
        redirect = "UPDATE evals_judge SET base_url = %s WHERE kind = 'remote'"
        run_query(database_url, redirect, [model.url])
        released_tables = load_tables(database_url)
        instance.run("migrate")
        migrated_tables = load_tables(database_url)
        with instance:
            wait_until(lambda: count_queued_rows(database_url) == 0, 240)
            running_tables = load_tables(database_url)
            with sign_in_as_admin(instance) as browser:
                responses = [
                    (route, path, response, fetch_response(browser, path))
                    for route, by_path in load_released_responses(release, model.url).items()
                    for path, response in by_path.items()
                ]
                key_path = RELEASED_DIRECTORY / f"{release}.key"
                api_key = (
                    key_path.read_text().strip()
                    if key_path.exists()
                    else instance.create_key("Shop")
                )
                tables = (released_tables, migrated_tables, running_tables)
                yield Upgrade(
                    release, instance, database_url, browser, model, api_key, *tables, responses
                )


@pytest.fixture(scope="module")
def get_upgrade(tmp_path_factory):
    """Return a function that upgrades a release's data on its first call, and keeps it running."""
    with ExitStack() as stack:
        yield cache(
            lambda release: stack.enter_context(
                upgrade_release(release, tmp_path_factory.mktemp("upgrade"))
            )
        )


@pytest.fixture(params=RELEASES)
def upgrade(request, get_upgrade):
    return get_upgrade(request.param)


@pytest.fixture
def seeded_upgrade(get_upgrade):
    return get_upgrade("81ea8fb")


def find_changed_rows(released_tables, current_tables, ignored):
    """Map each table to the released rows that it has lost. New rows and columns are allowed."""
    changed = {}
    for table, rows in released_tables.items():
        current_rows = current_tables[TABLE_MAPPINGS.get(table, table)]
        if table in ignored or not rows:
            continue
        expected_rows = list(map(ROW_MAPPINGS.get(table, dict), rows))
        columns = [column for column in expected_rows[0] if f"{table}.{column}" not in ignored]
        expected, actual = (
            Counter(json.dumps({column: row[column] for column in columns}) for row in side)
            for side in (expected_rows, current_rows)
        )
        if missing := expected - actual:
            changed[table] = {"released": list(missing), "current": list(actual - expected)}
    return changed


def find_differences(released, current, field, ignored):
    """Yield (field, released value, current value) for each difference but a new key."""
    if any(fnmatchcase(field, pattern) for pattern in ignored):
        return
    if field in GROWING_LISTS and isinstance(released, list):
        current = current[max(0, len(current) - len(released)) :]
    if isinstance(released, dict) and isinstance(current, dict):
        for key, value in released.items():
            child = f"{field}{'' if field.endswith(':') else '.'}{key}"
            yield from find_differences(value, current.get(key, "<missing>"), child, ignored)
    elif isinstance(released, list) and isinstance(current, list) and len(released) == len(current):
        for pair in zip(released, current, strict=True):
            yield from find_differences(*pair, field, ignored)
    elif not is_equivalent(released, current, field):
        yield field, released, current


def is_equivalent(released, current, field):
    if isinstance(released, float):
        return current == pytest.approx(released)
    if isinstance(released, str) and any(fnmatchcase(field, p) for p in REWORDED_FIELDS):
        return (
            isinstance(current, str) and current != "<missing>" and bool(current) == bool(released)
        )
    return current == released


def test_seeded_backup_has_rows_in_every_table(seeded_upgrade):
    tables = seeded_upgrade.released_tables
    assert {name for name, rows in tables.items() if not rows} == EMPTY_TABLES


def test_seeded_backup_has_every_combination_of_score_flags(seeded_upgrade):
    flags = ("current", "counted", "representative", "superseded")
    scores = seeded_upgrade.released_tables["evals_score"]
    # A counted score is representative, and a superseded one is neither current nor counted.
    assert {" ".join(flag for flag in flags if score[flag]) for score in scores} == {
        "",
        "current",
        "current representative",
        "current counted representative",
        "counted representative",
        "representative",
        "representative superseded",
        "superseded",
    }


def test_migration_keeps_every_value(upgrade):
    ignored = CHANGED_COLUMNS[upgrade.release]
    assert find_changed_rows(upgrade.released_tables, upgrade.migrated_tables, ignored) == {}


def test_workers_keep_every_value(upgrade):
    projects = upgrade.released_tables["accounts_project"]
    backlog_ids = {project["id"] for project in projects if project["slug"] == "backlog"}
    stable_tables = {
        table: [row for row in rows if row.get("project_id") not in backlog_ids]
        for table, rows in upgrade.released_tables.items()
    }
    ignored = VOLATILE_DATA | CHANGED_COLUMNS[upgrade.release]
    assert find_changed_rows(stable_tables, upgrade.running_tables, ignored) == {}


def test_api_responses_match_the_release(upgrade):
    ignored = [*VOLATILE_FIELDS, *CHANGED_FIELDS[upgrade.release]]
    differences = {}
    for route, path, released, current in upgrade.responses:
        # A changed status is reported as a difference in the whole body.
        pair = (released["body"], current["body"])
        if route == "gate/runs/{run_id}/report" and released["status"] == current["status"] == 200:
            pair = tuple(json.loads(body) if body.startswith("{") else body for body in pair)
        if current["status"] != released["status"]:
            pair = (released["status"], current)
        for field, *values in find_differences(*pair, f"{route}:", ignored):
            differences.setdefault(field, (path, *values))
    assert not differences, "\n".join(
        f"{field} {rest}"[:600] for field, rest in differences.items()
    )


@pytest.mark.full
def test_every_kind_of_page_opens(upgrade):
    def normalize_path(path):
        return re.sub(r"[0-9a-f]{32}|=[^&]*", "", path)

    pending, visited = ["/p/shop/"], set()
    while pending:
        page = upgrade.browser.get(path := pending.pop())
        assert (page.status_code, page.url.path[:8]) == (200, "/p/shop/"), path
        for link in re.findall(r'(?:href|hx-get)="(/p/shop/[^"#]*)', page.text):
            if (normalized := normalize_path(link := html.unescape(link))) not in visited:
                visited.add(normalized)
                pending.append(link)
    assert {"/p/shop/gate/runs/1", "/p/shop/goldens/sets/returns", "/p/shop/triage/1/"} <= visited


def test_new_trace_is_judged(upgrade):
    trace_id = send_trace(upgrade.instance.url, upgrade.api_key, "new", item="sofa", days=90)
    upgrade.browser.wait_until_judged()
    trace = upgrade.browser.call_api("GET", f"traces/{trace_id}")
    faithfulness = trace["scores"]["faithfulness"]
    assert (trace["verdict"], faithfulness["judge"], faithfulness["passed"]) == (
        "fail",
        "local",
        False,
    )


def test_stored_judge_key_is_decrypted(seeded_upgrade):
    judges = seeded_upgrade.released_tables["evals_judge"]
    [judge] = [judge for judge in judges if judge["name"] == "scripted"]
    assert seed.JUDGE_API_KEY not in judge["api_key"]
    seeded_upgrade.model.requests.clear()
    seeded_upgrade.browser.call_api("POST", f"judges/{judge['id']}/test")
    authorizations = {request.headers["Authorization"] for request in seeded_upgrade.model.requests}
    assert authorizations == {f"Bearer {seed.JUDGE_API_KEY}"}


def test_stored_password_signs_in(seeded_upgrade):
    with Browser(seeded_upgrade.instance.url) as browser:
        page = browser.submit_form(
            "/accounts/login/", login=seed.EXPERT_EMAIL, password=seed.PASSWORD
        )
    assert page.url.path.startswith("/p/shop/")


def test_queued_traces_are_judged_and_grouped(seeded_upgrade):
    call_api = partial(seeded_upgrade.browser.call_api, "GET", project="backlog")
    verdicts = Counter(trace["verdict"] for trace in call_api("traces")["results"])
    assert verdicts == {"fail": 3, "pass": 1}
    assert sum(mode["trace_count"] for mode in call_api("failure-modes")["results"]) == 3


def list_new_versions(upgrade):
    released_ids = {row["id"] for row in upgrade.released_tables["evals_evaluatorversion"]}
    versions = upgrade.running_tables["evals_evaluatorversion"]
    return [version for version in versions if version["id"] not in released_ids]


def test_upgrade_creates_no_evaluator_version(seeded_upgrade):
    assert list_new_versions(seeded_upgrade) == []


def test_upgrade_from_format_1_versions_only_the_local_judges_evaluators(get_upgrade):
    upgrade = get_upgrade("0.1.0")
    judged = [row for row in upgrade.released_tables["evals_evaluatorversion"] if row["judge_id"]]
    get_settings = itemgetter("evaluator_id", "kind", "judge_id", "threshold", "config")
    new_versions = list_new_versions(upgrade)
    assert sorted(map(get_settings, new_versions)) == sorted(map(get_settings, judged)) != []


def test_audits_keep_their_status(seeded_upgrade):
    report = seeded_upgrade.browser.call_api("GET", "audit/report")
    statuses = {name: report[name]["status"] for name in ("faithfulness", "tone")}
    assert statuses == {"faithfulness": "trusted", "tone": "not_trusted"}


def test_frozen_gate_runs_against_its_released_baseline(seeded_upgrade):
    released_run_id = max(
        row["run_id"] for row in seeded_upgrade.released_tables["goldens_gateverdict"]
    )
    instance, api_key = seeded_upgrade.instance, seeded_upgrade.api_key
    report = json.loads(seed.run_gate(instance, api_key, "answer_correctly", "2.0"))
    assert (report["decision"], report["baseline"]["run"]) == ("release", released_run_id)
    # A criterion that was measured differently has no baseline.
    assert [row["name"] for row in report["criteria"] if not row["baseline"]] == []
    assert "different evaluator versions" not in " ".join(report["notices"])


def test_freezing_the_same_table_changes_nothing(seeded_upgrade):
    call_api = seeded_upgrade.browser.call_api
    before = call_api("GET", "criteria/returns")
    frozen = call_api("POST", "criteria", {"table": seed.CRITERIA})
    assert (frozen["created"], frozen["pending"]) == (False, [])
    assert frozen["digest"] == before["in_force"]["criteria_digest"]
    assert call_api("GET", "criteria/returns") == before


@pytest.mark.parametrize(
    "downgrade",
    [
        """UPDATE evals_evaluator SET current_id = version.id FROM evals_evaluatorversion version
           WHERE evaluator_id = evals_evaluator.id AND number = 1""",
        "DELETE FROM django_migrations WHERE name = '0003_trace_names'",
    ],
    ids=["edition", "schema"],
)
def test_command_upgrades_nothing_under_a_running_instance(get_upgrade, downgrade):
    """This leaves the database out of date, so it is the last test."""
    upgrade = get_upgrade("0.1.0")
    run_query(upgrade.database_url, downgrade)
    command = [upgrade.instance.program, "login-link"]
    result = subprocess.run(command, env=upgrade.instance.env, capture_output=True, text=True)
    assert result.returncode == 2
    assert "Stop Sluiceway" in result.stderr.splitlines()[-1]
