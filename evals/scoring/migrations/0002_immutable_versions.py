from django.db import migrations

from sluiceway.common.immutable import protect

# Rows come and go at ingest's pace, and the default would wait for a fifth of them to be dead.
VACUUM_JOBS_EARLY = """
ALTER TABLE evals_job SET (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 2000)
"""


class Migration(migrations.Migration):
    dependencies = [("evals", "0001_initial")]

    operations = [
        protect("evals_evaluatorversion"),
        migrations.RunSQL(VACUUM_JOBS_EARLY, migrations.RunSQL.noop),
    ]
