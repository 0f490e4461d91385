import uuid

import django.contrib.postgres.fields
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        ("evals", "0001_initial"),
        ("traces", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Counted",
            fields=[
                ("trace_pk", models.BigIntegerField(primary_key=True, serialize=False)),
                ("entries", models.JSONField()),
            ],
        ),
        migrations.CreateModel(
            name="Audit",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "mix",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.FloatField(), null=True, size=None
                    ),
                ),
                ("status", models.CharField(default="unproven", max_length=12)),
                ("labels", models.PositiveIntegerField(default=0)),
                (
                    "kappa",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.FloatField(), null=True, size=None
                    ),
                ),
                ("drift", models.TextField(blank=True)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="accounts.project",
                    ),
                ),
                (
                    "version",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="audit",
                        to="evals.evaluatorversion",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Item",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("trace_hex", models.CharField(db_index=True, max_length=32)),
                ("gate_run", models.TextField(blank=True)),
                ("start_time", models.DateTimeField()),
                ("environment", models.TextField(blank=True)),
                ("release", models.TextField(blank=True)),
                ("agent", models.TextField(blank=True)),
                (
                    "agent_models",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), default=list, size=None
                    ),
                ),
                ("session_id", models.TextField(blank=True)),
                ("user_id", models.TextField(blank=True)),
                ("material", models.JSONField(null=True)),
                ("passed", models.BooleanField()),
                ("value", models.FloatField(null=True)),
                ("diagnosis", models.CharField(blank=True, max_length=20)),
                ("stratum", models.SmallIntegerField()),
                ("probability", models.FloatField()),
                ("weight", models.FloatField()),
                ("overlap", models.BooleanField(default=False)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("open", "Open"),
                            ("second", "Waits for a second expert"),
                            ("disputed", "Disputed"),
                            ("labelled", "Labelled"),
                            ("skipped", "Skipped"),
                            ("withdrawn", "Withdrawn"),
                        ],
                        default="open",
                        max_length=10,
                    ),
                ),
                ("expert_passed", models.BooleanField(null=True)),
                ("expert_diagnosis", models.CharField(blank=True, max_length=20)),
                ("claimed_by", models.CharField(blank=True, max_length=400)),
                ("claimed_until", models.DateTimeField(null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("keep_until", models.DateTimeField(null=True)),
                (
                    "audit",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="items",
                        to="audit.audit",
                    ),
                ),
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
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="traces.trace",
                    ),
                ),
            ],
            options={
                "verbose_name": "audit item",
            },
        ),
        migrations.CreateModel(
            name="Label",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("labeller", models.CharField(max_length=400)),
                ("passed", models.BooleanField(null=True)),
                ("diagnosis", models.CharField(blank=True, max_length=20)),
                ("note", models.TextField(blank=True)),
                (
                    "source",
                    models.CharField(
                        choices=[
                            ("page", "Page"),
                            ("api", "API"),
                            ("csv", "CSV"),
                            ("demo", "Derived from the demo's injected faults"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "turn",
                    models.CharField(
                        choices=[
                            ("first", "First label"),
                            ("second", "Second label"),
                            ("ruling", "Ruling"),
                            ("late", "Later change, not counted"),
                        ],
                        max_length=10,
                    ),
                ),
                ("verdict_seen", models.BooleanField(default=False)),
                ("undone", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "item",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="labels",
                        to="audit.item",
                    ),
                ),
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
            name="Notice",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "trace_pks",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.BigIntegerField(), size=None
                    ),
                ),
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
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Plan",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("rate", models.FloatField(default=0.05)),
                ("daily_cap", models.PositiveIntegerField(null=True)),
                ("overlap", models.FloatField(default=0.1)),
                (
                    "evaluator",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="evals.evaluator",
                    ),
                ),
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
            name="Replay",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("planned", "Planned"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        db_index=True,
                        default="running",
                        max_length=10,
                    ),
                ),
                ("total", models.PositiveIntegerField()),
                ("done", models.PositiveIntegerField(default=0)),
                ("failed_calls", models.PositiveIntegerField(default=0)),
                ("replies", models.JSONField(default=list)),
                ("result", models.JSONField(null=True)),
                ("last_error", models.TextField(blank=True)),
                ("estimated_cost_usd", models.FloatField(null=True)),
                ("cost_usd", models.FloatField(default=0.0, null=True)),
                ("leased_until", models.DateTimeField(default=django.utils.timezone.now)),
                ("author", models.CharField(max_length=400)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("config", models.JSONField()),
                ("threshold", models.FloatField()),
                (
                    "item_ids",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.UUIDField(), size=None
                    ),
                ),
                (
                    "audit",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="replays",
                        to="audit.audit",
                    ),
                ),
                (
                    "judge",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="evals.judge",
                    ),
                ),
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
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Tally",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("day", models.DateField()),
                ("count", models.BigIntegerField(default=0)),
                ("weight", models.FloatField(default=0.0)),
                ("success_weight", models.FloatField(default=0.0)),
                ("squared_weight", models.FloatField(default=0.0)),
                ("sampled", models.BigIntegerField(default=0)),
                (
                    "audit",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tallies",
                        to="audit.audit",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="audit",
            constraint=models.UniqueConstraint(
                condition=models.Q(("version", None)), fields=("project",), name="one_overall_audit"
            ),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                condition=models.Q(("state__in", ("open", "second", "disputed"))),
                fields=["project", "id"],
                name="audit_queue",
            ),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                condition=models.Q(("claimed_until__isnull", False)),
                fields=["project", "claimed_by"],
                name="audit_claims",
            ),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(fields=["audit", "state"], name="audit_item_state"),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                condition=models.Q(("expert_passed__isnull", False)),
                fields=["audit", "start_time"],
                name="audit_item_counted",
            ),
        ),
        migrations.AddIndex(
            model_name="label",
            index=models.Index(fields=["project", "labeller", "-id"], name="audit_label_labeller"),
        ),
        migrations.AddIndex(
            model_name="label",
            index=models.Index(
                fields=["item"], condition=models.Q(("source", "demo")), name="audit_label_demo"
            ),
        ),
        migrations.AddConstraint(
            model_name="plan",
            constraint=models.UniqueConstraint(
                condition=models.Q(("evaluator", None)),
                fields=("project",),
                name="one_default_plan",
            ),
        ),
        migrations.AddConstraint(
            model_name="tally",
            constraint=models.UniqueConstraint(fields=("audit", "day"), name="one_tally_a_day"),
        ),
    ]
