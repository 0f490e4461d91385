from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("traces", "0001_initial")]

    operations = [
        migrations.RunSQL(
            """
            CREATE TABLE traces_chunk (
                partition bigint NOT NULL,
                trace_pk bigint NOT NULL,
                revision integer NOT NULL,
                signal smallint NOT NULL,
                ids bytea NOT NULL,
                payload bytea NOT NULL,
                PRIMARY KEY (trace_pk, revision, partition)
            ) PARTITION BY LIST (partition);
            -- Neither compresses further: one is random, and the other is zstd already.
            ALTER TABLE traces_chunk ALTER ids SET STORAGE EXTERNAL;
            ALTER TABLE traces_chunk ALTER payload SET STORAGE EXTERNAL;
            -- A summary with a long answer stays whole, so that reading it needs no second table.
            ALTER TABLE traces_trace SET (toast_tuple_target = 4000);
            -- Rows pass through the outbox quickly, and its scans slow down over dead ones.
            ALTER TABLE traces_changedtrace SET (
                autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000
            );
            """,
            "DROP TABLE traces_chunk",
        )
    ]
