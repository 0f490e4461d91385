"""Measure the server time of sampling, labelling and the audit pages as the item count grows.

Run: python -m benchmarks.audit_speed

2,000 traces go through ingest and the pipeline, with a scripted judge. Their items are then
replicated across a year, and 10% are labelled.
"""

import tempfile
import time
from pathlib import Path

from benchmarks import trace_pages
from sluiceway.commands._options import use_database
from sluiceway.runtime.data_directory import DataDirectory

TRACE_COUNT, ITEM_COUNTS, IMPORTED_LABEL_COUNT = 2000, (10_000, 100_000), 5000
INSERT_LABELS_SQL = """
INSERT INTO audit_label (project_id, item_id, labeller, passed, diagnosis, note, source, turn,
                         verdict_seen, undone, created_at)
SELECT project_id, id, 'a@example.com', expert_passed, '', '', 'page', 'first', false, false, now()
FROM audit_item item
WHERE state = 'labelled' AND NOT EXISTS (SELECT FROM audit_label WHERE item_id = item.id)
"""


def print_duration(title, operation):
    start_time = time.perf_counter()
    operation()
    print(f"{title}: {time.perf_counter() - start_time:.3f} s", flush=True)


def judge_and_sample_traces(scenario):
    from evals.audit.item_sampling import sample_pending_verdicts
    from tests.builders import build_trace_request, store_traces
    from tests.judging import drain_scoring_queue

    kinds = ["good"] * 16 + ["bad", "good doubted", "bad doubted", "bad doubted"]
    scenario.set_audit_plan(rate=0.05)
    store_traces(
        scenario.project,
        [build_trace_request(answer=f"It is {kinds[index % 20]}.") for index in range(TRACE_COUNT)],
    )
    drain_scoring_queue()
    print_duration(
        f"Sampling from {TRACE_COUNT:,} traces",
        lambda: [*iter(lambda: sample_pending_verdicts(scenario.project.pk), False)],
    )
    scenario.submit_true_labels()


def replicate_items(scenario, item_count):
    from django.db import connection

    column_overrides = {
        "id": "gen_random_uuid()",
        "trace_id": "10000 + (random() * 1e9)::bigint",
        "start_time": "start_time - random() * interval '365 days'",
        "state": "CASE WHEN mod(n, 10) = 0 THEN state ELSE 'open' END",
        "expert_passed": "CASE WHEN mod(n, 10) = 0 THEN expert_passed END",
    }
    labelled = scenario.items.filter(labels__isnull=False, state="labelled")[:100]
    with connection.cursor() as cursor:
        names = [
            column.name
            for column in connection.introspection.get_table_description(cursor, "audit_item")
        ]
        values = ", ".join(column_overrides.get(name, f'"{name}"') for name in names)
        cursor.execute(
            f"INSERT INTO audit_item SELECT {values} FROM audit_item, generate_series(1, %s) n "
            "WHERE id = ANY(%s)",
            [
                (item_count - scenario.items.count()) // len(labelled),
                [item.pk for item in labelled],
            ],
        )
        cursor.execute(INSERT_LABELS_SQL)
        cursor.execute("VACUUM ANALYZE")
        # Disable parallel queries, so that the measured backend accounts for all query time.
        cursor.execute("SET max_parallel_workers_per_gather = 0")


def measure_pages(scenario, client):
    from evals.audit.csv_io import import_labels

    base_url, audit_id = "/p/benchmark/audit/", scenario.audit.pk
    cell_urls = (f"{base_url}{audit_id}/items/{query}" for query in ("", "?judge=pass&expert=fail"))
    for path in (base_url, f"{base_url}{audit_id}/", *cell_urls, f"{base_url}queue/"):
        timings = trace_pages.measure(client, path)
        print(
            "{}: CPU {:.0f} ms, median {:.0f} ms, p95 {:.0f} ms".format(path, *timings), flush=True
        )
    pending_pks = list(
        scenario.items.filter(state="open").values_list("pk", flat=True)[
            : IMPORTED_LABEL_COUNT + 20
        ]
    )

    def submit_labels():
        for pk in pending_pks[:20]:
            client.post(f"{base_url}queue/", {"item": pk, "label": "pass"}, HTTP_HX_REQUEST="true")

    print_duration("20 labels on the page", submit_labels)
    csv_text = "item,label\n" + "".join(f"{pk},pass\n" for pk in pending_pks[20:])
    print_duration(
        f"Importing {IMPORTED_LABEL_COUNT:,} labels",
        lambda: import_labels(scenario.operator, csv_text.encode()),
    )


def main():
    with (
        tempfile.TemporaryDirectory() as directory,
        use_database(DataDirectory.from_path(Path(directory) / "d")),
    ):
        from django.test import Client

        from sluiceway.accounts.models import Membership, User
        from sluiceway.accounts.projects import ensure_project
        from tests.evals.audit.scenario import AuditScenario, build_keyword_judge_response
        from tests.scripted_model import ScriptedModel

        project, user = ensure_project("Benchmark"), User.objects.create_user("a@example.com")
        Membership.objects.create(project=project, user=user, role="expert")
        client = Client(SERVER_NAME="localhost")
        client.force_login(user)
        with ScriptedModel(build_keyword_judge_response) as model:
            judge_and_sample_traces(scenario := AuditScenario(project, model))
        for item_count in ITEM_COUNTS:
            replicate_items(scenario, item_count)
            print(f"\n{item_count:,} items, {scenario.items.filter_labelled().count():,} labelled")
            measure_pages(scenario, client)


if __name__ == "__main__":
    main()
