import django.contrib.postgres.fields
import django.contrib.postgres.indexes
import django.contrib.postgres.search
import django.db.models.deletion
from django.db import migrations, models

import traces.models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Trace",
            fields=[
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                ("trace_id", models.CharField(db_collation="C", max_length=32)),
                ("name", models.TextField(default="")),
                ("start_time", models.DateTimeField()),
                ("duration_ms", models.FloatField(default=0)),
                ("span_count", models.IntegerField(default=0)),
                ("has_root", models.BooleanField(default=False)),
                ("input", models.TextField(default="", help_text="The start of the question.")),
                ("output", models.TextField(default="", help_text="The start of the answer.")),
                ("error", models.BooleanField(default=False)),
                ("session_id", models.TextField(default="")),
                ("user_id", models.TextField(default="")),
                ("environment", models.TextField(default="")),
                ("release", models.TextField(default="")),
                ("agent", models.TextField(default="")),
                (
                    "models",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), default=list, size=None
                    ),
                ),
                (
                    "tools",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), default=list, size=None
                    ),
                ),
                ("llm_calls", models.IntegerField(default=0)),
                ("input_tokens", models.BigIntegerField(null=True)),
                ("output_tokens", models.BigIntegerField(null=True)),
                (
                    "cost_usd",
                    models.FloatField(help_text="Null when a model's price is unknown.", null=True),
                ),
                ("steps", models.IntegerField(default=0)),
                (
                    "origin",
                    models.TextField(
                        choices=[("production", "Production"), ("gate", "Gate")],
                        default="production",
                    ),
                ),
                ("gate_run", models.TextField(default="")),
                ("task_id", models.TextField(default="")),
                ("words", django.contrib.postgres.search.SearchVectorField(null=True)),
                (
                    "revision",
                    models.IntegerField(default=0, help_text="Rises whenever the trace changes."),
                ),
                (
                    "size_bytes",
                    models.BigIntegerField(
                        default=0, help_text="Of its spans and logs, uncompressed."
                    ),
                ),
                (
                    "partition",
                    models.BigIntegerField(default=0, help_text="Where all of its chunks are."),
                ),
                (
                    "awaiting_spans",
                    models.BooleanField(
                        default=False,
                        help_text="Only logs or feedback have arrived, so it is not shown yet.",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="accounts.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="StaleSummary",
            fields=[
                (
                    "trace",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="traces.trace",
                    ),
                ),
                ("marked_at", models.DateTimeField(db_index=True)),
            ],
        ),
        migrations.CreateModel(
            name="DataPolicy",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "masked_kinds",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), default=list, size=None
                    ),
                ),
                (
                    "masking_rules",
                    models.JSONField(default=list, help_text="Objects with a name and a pattern."),
                ),
                ("salt", models.CharField(default=traces.models.new_salt, max_length=32)),
                ("retention_days", models.PositiveIntegerField(null=True)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="accounts.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Feedback",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "key",
                    models.CharField(
                        help_text="Sending the same key again replaces the row.", max_length=200
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                ("value", models.FloatField(null=True)),
                ("label", models.CharField(blank=True, max_length=200)),
                ("comment", models.TextField(blank=True)),
                ("span_id", models.CharField(blank=True, max_length=16)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="accounts.project",
                    ),
                ),
                (
                    "trace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="feedback",
                        to="traces.trace",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="IngestCount",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("minute", models.DateTimeField()),
                ("outcome", models.TextField()),
                ("writer", models.IntegerField()),
                ("count", models.BigIntegerField()),
                (
                    "project",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="accounts.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Price",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "model",
                    models.CharField(
                        help_text="A model's name. * matches any text.", max_length=200
                    ),
                ),
                ("input", models.FloatField()),
                ("output", models.FloatField()),
                ("cache_read", models.FloatField(blank=True, null=True)),
                ("cache_write", models.FloatField(blank=True, null=True)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="accounts.project",
                    ),
                ),
            ],
            options={
                "ordering": ["model"],
            },
        ),
        migrations.CreateModel(
            name="ChangedTrace",
            fields=[
                (
                    "trace",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="traces.trace",
                    ),
                ),
                ("revision", models.IntegerField()),
                ("settles_at", models.DateTimeField()),
                (
                    "project",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="accounts.project",
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="trace",
            index=models.Index(
                fields=["project", "start_time", "id"],
                include=("awaiting_spans", "span_count"),
                name="trace_by_time",
            ),
        ),
        migrations.AddIndex(
            model_name="trace",
            index=models.Index(
                condition=models.Q(("error", True)),
                fields=["project", "start_time"],
                name="trace_errors",
            ),
        ),
        migrations.AddIndex(
            model_name="trace",
            index=models.Index(
                condition=models.Q(("awaiting_spans", True)),
                fields=["start_time"],
                name="trace_awaited",
            ),
        ),
        migrations.AddIndex(
            model_name="trace",
            index=models.Index(
                condition=models.Q(("session_id", ""), _negated=True),
                fields=["project", "session_id", "start_time"],
                name="trace_by_session_id",
            ),
        ),
        migrations.AddIndex(
            model_name="trace",
            index=models.Index(
                condition=models.Q(("user_id", ""), _negated=True),
                fields=["project", "user_id", "start_time"],
                name="trace_by_user_id",
            ),
        ),
        migrations.AddIndex(
            model_name="trace",
            index=models.Index(
                condition=models.Q(("release", ""), _negated=True),
                fields=["project", "release", "start_time"],
                name="trace_by_release",
            ),
        ),
        migrations.AddIndex(
            model_name="trace",
            index=models.Index(
                condition=models.Q(("gate_run", ""), _negated=True),
                fields=["project", "gate_run", "start_time"],
                name="trace_by_gate_run",
            ),
        ),
        migrations.AddIndex(
            model_name="trace",
            index=models.Index(
                condition=models.Q(("task_id", ""), _negated=True),
                fields=["project", "task_id", "start_time"],
                name="trace_by_task_id",
            ),
        ),
        migrations.AddIndex(
            model_name="trace",
            index=django.contrib.postgres.indexes.GinIndex(
                fields=["words"], gin_pending_list_limit=1024, name="trace_words"
            ),
        ),
        migrations.AddConstraint(
            model_name="trace",
            constraint=models.UniqueConstraint(fields=("project", "trace_id"), name="trace_unique"),
        ),
        migrations.AddConstraint(
            model_name="datapolicy",
            constraint=models.UniqueConstraint(fields=("project",), name="one_data_policy"),
        ),
        migrations.AddConstraint(
            model_name="feedback",
            constraint=models.UniqueConstraint(fields=("trace", "key"), name="feedback_unique"),
        ),
        migrations.AddConstraint(
            model_name="ingestcount",
            constraint=models.UniqueConstraint(
                fields=("minute", "project", "outcome", "writer"),
                name="ingest_count_unique",
                nulls_distinct=False,
            ),
        ),
        migrations.AddConstraint(
            model_name="price",
            constraint=models.UniqueConstraint(fields=("project", "model"), name="price_unique"),
        ),
        migrations.AddIndex(
            model_name="changedtrace",
            index=models.Index(fields=["project", "settles_at"], name="changed_trace_due"),
        ),
    ]
