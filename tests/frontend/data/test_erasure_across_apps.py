"""Every app that copies a trace's text, including any added later, must delete it on erasure."""

from django.db import connection

from evals.audit.plans import set_plan
from evals.scoring.pipeline.references import add_reference
from sluiceway.celery import app
from sluiceway.common.periodic_tasks import BEAT_SCHEDULE
from tests.builders import build_tool_call, store_trace
from tests.judging import drain_scoring_queue
from traces.erasure import erase_traces
from traces.feedback import NewFeedback, record_feedback

MARKER = "zanzibar"


def run_background_tasks():
    app.loader.import_default_modules()
    for _ in range(2):
        drain_scoring_queue()
        for name in BEAT_SCHEDULE:
            app.tasks[name].run()


def find_tables_containing(word):
    with connection.cursor() as cursor:

        def contains_word(table):
            cursor.execute(f'SELECT FROM "{table}" row WHERE row::text ILIKE %s', [f"%{word}%"])
            return cursor.rowcount

        return set(filter(contains_word, connection.introspection.table_names()))


def test_erasure_removes_user_text_from_every_table(project, admin, transactional_db):
    set_plan(admin, rate=1)
    failing_tools = [
        build_tool_call("lookup_order", {"city": MARKER}, error=f"No depot in {MARKER}")
    ]
    for tools in ([], failing_tools) * 3:
        trace = store_trace(
            project,
            f"When does my parcel reach {MARKER}?",
            f"It reaches {MARKER} on 9 May and costs $70.",
            [f"We do not ship to {MARKER}."],
            tools=tools,
            user=f"user-{MARKER}",
            session=f"session-{MARKER}",
        )
    record_feedback(admin, NewFeedback(trace.trace_id, "thumbs", 0, comment=f"Not {MARKER}!"))
    add_reference(admin, trace, f"We don't ship to {MARKER}.")
    run_background_tasks()
    apps_with_copies = {table.partition("_")[0] for table in find_tables_containing(MARKER)}
    assert apps_with_copies >= {"traces", "evals", "audit", "triage", "goldens"}

    erase_traces(admin, user_id=f"user-{MARKER}")

    assert find_tables_containing(MARKER) == set()
