from importlib import import_module

from django.db import connection

migration = import_module("evals.scoring.migrations.0004_score_status")

# (current, superseded, counted, representative) -> (visibility, sample_role)
STATUS_BY_FLAGS = {
    (True, False, True, True): ("displayed", "counted"),
    (True, False, False, True): ("displayed", "replaced"),
    (True, False, False, False): ("displayed", "unsampled"),
    (False, False, True, True): ("hidden", "counted"),
    (False, False, False, True): ("hidden", "replaced"),
    (False, False, False, False): ("hidden", "unsampled"),
    (False, True, False, True): ("superseded", "replaced"),
    (False, True, False, False): ("superseded", "unsampled"),
}
FLAG_COLUMNS = "current, superseded, counted, representative"


def test_score_flags_convert_to_status_and_back(db):
    with connection.cursor() as cursor:
        # The temporary table hides the real one until the test's transaction is rolled back.
        cursor.execute(
            """CREATE TEMPORARY TABLE evals_score (id serial, current boolean,
                   superseded boolean, counted boolean, representative boolean)"""
        )
        cursor.executemany(
            f"INSERT INTO evals_score ({FLAG_COLUMNS}) VALUES (%s, %s, %s, %s)",
            list(STATUS_BY_FLAGS),
        )
        cursor.execute(migration.FLAGS_TO_STATUS)
        cursor.execute("SELECT visibility, sample_role FROM evals_score ORDER BY id")
        assert cursor.fetchall() == list(STATUS_BY_FLAGS.values())
        cursor.execute(migration.STATUS_TO_FLAGS)
        cursor.execute(f"SELECT {FLAG_COLUMNS} FROM evals_score ORDER BY id")
        assert cursor.fetchall() == list(STATUS_BY_FLAGS)
