import django.contrib.postgres.fields
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        ("triage", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="CaseText",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(max_length=64)),
                ("case_id", models.CharField(max_length=200)),
                ("body", models.TextField()),
                ("outline", models.JSONField(default=dict)),
                (
                    "terms",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), default=list, size=None
                    ),
                ),
                ("published", models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name="GateRun",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("release", models.CharField(blank=True, max_length=200)),
                ("agent", models.CharField(blank=True, max_length=300)),
                ("allow_side_effects", models.BooleanField(default=False)),
                ("trial_count", models.PositiveIntegerField()),
                ("started_by", models.TextField()),
                ("started_at", models.DateTimeField(default=django.utils.timezone.now)),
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
                "ordering": ["-pk"],
            },
        ),
        migrations.CreateModel(
            name="Candidate",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("trace_id", models.CharField(max_length=32)),
                ("session_id", models.TextField(blank=True)),
                ("user_id", models.TextField(blank=True)),
                ("body", models.TextField()),
                ("question", models.TextField()),
                ("dismissed", models.BooleanField(default=False)),
                (
                    "mode",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="candidate",
                        to="triage.failuremode",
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
            name="CriteriaTable",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=80)),
                ("draft", models.JSONField(null=True)),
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
            name="FrozenCriteria",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("document", models.JSONField()),
                ("digest", models.CharField(max_length=64)),
                ("author", models.TextField()),
                ("reason", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="accounts.project",
                    ),
                ),
                (
                    "table",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="frozen",
                        to="goldens.criteriatable",
                    ),
                ),
            ],
            options={
                "ordering": ["-number"],
            },
        ),
        migrations.CreateModel(
            name="GateVerdict",
            fields=[
                (
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="verdict",
                        serialize=False,
                        to="goldens.gaterun",
                    ),
                ),
                ("decision", models.CharField(max_length=12)),
                ("summary", models.JSONField()),
                ("tallies", models.JSONField()),
                ("case_lists", models.JSONField()),
                ("decided_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "base_manager_name": "objects",
            },
        ),
        migrations.CreateModel(
            name="OpenRun",
            fields=[
                (
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="goldens.gaterun",
                    ),
                ),
                ("heard_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("closed", models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name="GoldenSet",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=80)),
                ("changed_at", models.DateTimeField(default=django.utils.timezone.now)),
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
            name="DraftCase",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("case_id", models.CharField(max_length=200)),
                (
                    "text",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="drafts",
                        to="goldens.casetext",
                    ),
                ),
                (
                    "golden_set",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="draft",
                        to="goldens.goldenset",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.AddField(
            model_name="casetext",
            name="golden_set",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="texts",
                to="goldens.goldenset",
            ),
        ),
        migrations.CreateModel(
            name="CaseOrigin",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("case_id", models.CharField(max_length=200)),
                ("trace_id", models.CharField(db_index=True, max_length=32)),
                ("session_id", models.TextField(blank=True)),
                ("user_id", models.TextField(blank=True)),
                ("erased", models.BooleanField(default=False)),
                (
                    "mode",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="case_origins",
                        to="triage.failuremode",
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
                    "golden_set",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="origins",
                        to="goldens.goldenset",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="GoldenVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("manifest", models.JSONField()),
                ("digest", models.CharField(max_length=64)),
                ("case_count", models.PositiveIntegerField()),
                ("author", models.TextField()),
                ("reason", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "golden_set",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="versions",
                        to="goldens.goldenset",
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
                "ordering": ["-number"],
                "base_manager_name": "objects",
            },
        ),
        migrations.CreateModel(
            name="Standard",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("loosenings", models.JSONField(default=list)),
                ("reason", models.TextField(blank=True)),
                ("authors", models.JSONField(default=list)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "criteria",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="goldens.frozencriteria",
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
                    "replaces",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="goldens.standard",
                    ),
                ),
                (
                    "table",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="standards",
                        to="goldens.criteriatable",
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="goldens.goldenversion",
                    ),
                ),
            ],
            options={
                "ordering": ["-pk"],
            },
        ),
        migrations.AddField(
            model_name="gaterun",
            name="standard",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="runs",
                to="goldens.standard",
            ),
        ),
        migrations.CreateModel(
            name="Approval",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("granted", models.BooleanField()),
                ("admin", models.TextField()),
                ("reason", models.TextField()),
                ("effects", models.JSONField(default=list)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "standard",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="approval",
                        to="goldens.standard",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Trial",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("case_id", models.CharField(max_length=200)),
                ("number", models.PositiveSmallIntegerField()),
                ("trace_id", models.CharField(blank=True, db_collation="C", max_length=32)),
                (
                    "ending",
                    models.CharField(
                        choices=[
                            ("answered", "Answered"),
                            ("crashed", "Crashed"),
                            ("hung", "Hung"),
                            ("not_run", "Not Run"),
                        ],
                        max_length=10,
                    ),
                ),
                ("spans", models.PositiveIntegerField(null=True)),
                ("spans_missing", models.BooleanField(default=False)),
                ("agent_ms", models.FloatField(default=0)),
                (
                    "stage",
                    models.CharField(
                        choices=[
                            ("awaiting_spans", "Awaiting Spans"),
                            ("judging", "Judging"),
                            ("diagnosing", "Diagnosing"),
                            ("measured", "Measured"),
                        ],
                        default="awaiting_spans",
                        max_length=14,
                    ),
                ),
                ("due_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("spans_deadline", models.DateTimeField(default=django.utils.timezone.now)),
                ("traced", models.BooleanField(default=False)),
                ("broken", models.BooleanField(default=False)),
                ("measures", models.JSONField(default=dict)),
                ("cause", models.CharField(blank=True, max_length=20)),
                ("agent_cost_usd", models.FloatField(null=True)),
                ("judge_cost_usd", models.FloatField(default=0.0, null=True)),
                ("user_cost_usd", models.FloatField(default=0.0, null=True)),
                ("answer", models.TextField(blank=True)),
                ("detail", models.TextField(blank=True)),
                ("notes", models.JSONField(default=dict)),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="trials",
                        to="goldens.gaterun",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="criteriatable",
            constraint=models.UniqueConstraint(fields=("project", "name"), name="criteria_name"),
        ),
        migrations.AddConstraint(
            model_name="frozencriteria",
            constraint=models.UniqueConstraint(
                fields=("table", "number"), name="frozen_criteria_number"
            ),
        ),
        migrations.AddConstraint(
            model_name="goldenset",
            constraint=models.UniqueConstraint(fields=("project", "name"), name="golden_set_name"),
        ),
        migrations.AddConstraint(
            model_name="draftcase",
            constraint=models.UniqueConstraint(
                fields=("golden_set", "case_id"), name="one_draft_a_case"
            ),
        ),
        migrations.AddIndex(
            model_name="casetext",
            index=models.Index(fields=["golden_set", "case_id"], name="case_text_case"),
        ),
        migrations.AddConstraint(
            model_name="casetext",
            constraint=models.UniqueConstraint(
                fields=("golden_set", "digest"), name="one_text_a_digest"
            ),
        ),
        migrations.AddConstraint(
            model_name="caseorigin",
            constraint=models.UniqueConstraint(
                fields=("golden_set", "case_id", "trace_id"), name="one_origin"
            ),
        ),
        migrations.AddConstraint(
            model_name="goldenversion",
            constraint=models.UniqueConstraint(
                fields=("golden_set", "number"), name="golden_version_number"
            ),
        ),
        migrations.AddIndex(
            model_name="trial",
            index=models.Index(fields=["trace_id"], name="trial_trace"),
        ),
        migrations.AddIndex(
            model_name="trial",
            index=models.Index(
                condition=models.Q(("stage", "measured"), _negated=True),
                fields=["run", "stage", "due_at"],
                name="trial_owed",
            ),
        ),
        migrations.AddConstraint(
            model_name="trial",
            constraint=models.UniqueConstraint(
                fields=("run", "case_id", "number"), name="one_trial"
            ),
        ),
    ]
