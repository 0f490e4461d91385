import os
import signal

import psycopg
import pytest
from django.db import connection

from sluiceway.demo.seed import seed_demo
from tests.instance import Instance, wait_until
from tests.manual import ROOT, run_shell_blocks
from traces.models import Price


def test_seed_demo_does_nothing_while_another_process_holds_the_lock(db):
    with psycopg.connect(
        os.environ["DATABASE_URL"], dbname=connection.settings_dict["NAME"]
    ) as first:
        first.execute("SELECT pg_advisory_lock(hashtext('fill the demo'))")
        assert seed_demo() is False
    assert not Price.objects.exists()


@pytest.mark.long
@pytest.mark.timeout(1500)
def test_demo_resumes_after_interruption_and_seeds_only_once(tmp_path):
    def fetch_rows(sql):
        with psycopg.connect(instance.get_status()["database_url"]) as connection:
            return connection.execute(sql).fetchall()

    with Instance(tmp_path, "--demo") as instance:
        client = instance.create_client("Demo")
        wait_until(lambda: client.get("stats")["traces"])
        os.kill(instance.get_status()["pids"]["demo"][0], signal.SIGKILL)
    with instance:
        wait_until(lambda: "The demo " in instance.log.read_text(), 1200)
        assert "The demo is complete" in instance.log.read_text()
        assert fetch_rows(
            "SELECT release, decision FROM goldens_gaterun"
            " JOIN goldens_gateverdict ON run_id = id ORDER BY id"
        ) == [("2.3.0", "release"), ("2.4.0", "blocked"), ("2.4.1", "release")]
        assert fetch_rows("SELECT DISTINCT source FROM audit_label") == [("demo",)]
        assert fetch_rows("SELECT 1 FROM audit_item WHERE state = 'open'")
        assert fetch_rows("SELECT 1 FROM accounts_apikey WHERE revoked_at IS NULL") == [(1,)]
        for document in ("README.md", "docs/guides/try-the-demo.md"):
            run_shell_blocks(ROOT / document, instance, tmp_path)
        changes = fetch_rows("SELECT count(*) FROM accounts_change")
    with instance:
        wait_until(lambda: not instance.get_status()["pids"].get("demo"))
        assert fetch_rows("SELECT count(*) FROM accounts_change") == changes
