import django.contrib.postgres.fields
import django.contrib.postgres.indexes
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import sluiceway.common.encryption


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        ("traces", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Evaluator",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.SlugField(db_index=False, max_length=60)),
                ("description", models.CharField(blank=True, max_length=300)),
                (
                    "dimension",
                    models.CharField(
                        choices=[
                            ("cognition", "Cognition"),
                            ("quality", "Quality"),
                            ("responsibility", "Responsibility"),
                            ("cost", "Cost"),
                            ("performance", "Performance"),
                        ],
                        default="quality",
                        max_length=20,
                    ),
                ),
                ("enabled", models.BooleanField(default=True)),
                ("sample_rate", models.FloatField(default=1.0)),
                ("filter", models.JSONField(blank=True, default=dict)),
                ("decides_verdict", models.BooleanField(default=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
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
            name="EvaluatorVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("kind", models.CharField(max_length=100)),
                ("config", models.JSONField(blank=True, default=dict)),
                ("threshold", models.FloatField()),
                ("lower_is_better", models.BooleanField(default=False)),
                ("strong_threshold", models.FloatField(null=True)),
                ("doubt", models.FloatField(default=0.15)),
                ("critical_filter", models.JSONField(blank=True, default=dict)),
                ("author", models.CharField(blank=True, max_length=300)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "evaluator",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="versions",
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
        migrations.AddField(
            model_name="evaluator",
            name="current",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="evals.evaluatorversion",
            ),
        ),
        migrations.CreateModel(
            name="Backfill",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("start", models.DateTimeField()),
                ("end", models.DateTimeField()),
                ("sample_rate", models.FloatField()),
                ("filter", models.JSONField(default=dict)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("running", "Running"),
                            ("done", "Done"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="running",
                        max_length=10,
                    ),
                ),
                ("total", models.PositiveIntegerField()),
                ("done", models.PositiveIntegerField(default=0)),
                ("estimated_cost_usd", models.FloatField(null=True)),
                ("cost_usd", models.FloatField(default=0.0)),
                ("cursor_time", models.DateTimeField(null=True)),
                ("cursor_id", models.BigIntegerField(null=True)),
                ("author", models.CharField(blank=True, max_length=300)),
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
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="backfills",
                        to="evals.evaluatorversion",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "priority",
                    models.SmallIntegerField(
                        choices=[(0, "Gate"), (1, "Requested"), (2, "Live"), (3, "Backfill")],
                        default=2,
                    ),
                ),
                ("wanted", models.JSONField()),
                ("draw", models.FloatField(null=True)),
                ("load_probability", models.FloatField(default=1.0)),
                ("expectation", models.JSONField(null=True)),
                ("due_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("deferred", models.BooleanField(default=False)),
                ("attempts", models.SmallIntegerField(default=0)),
                ("retries", models.SmallIntegerField(default=0)),
                ("lease", models.UUIDField(null=True)),
                ("leased_until", models.DateTimeField(null=True)),
                (
                    "backfill",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="evals.backfill",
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
                (
                    "trace",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="jobs",
                        to="traces.trace",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Judge",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=80)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("local", "Local models"),
                            ("remote", "OpenAI-compatible endpoint"),
                        ],
                        default="remote",
                        max_length=10,
                    ),
                ),
                ("base_url", models.CharField(blank=True, max_length=500)),
                ("model", models.CharField(blank=True, max_length=200)),
                ("api_key", sluiceway.common.encryption.EncryptedTextField(blank=True, default="")),
                ("allow_private", models.BooleanField(default=False)),
                ("timeout_seconds", models.FloatField(default=60)),
                ("concurrency", models.PositiveSmallIntegerField(default=8)),
                ("requests_per_minute", models.PositiveIntegerField(blank=True, null=True)),
                ("input_price", models.FloatField(blank=True, null=True)),
                ("output_price", models.FloatField(blank=True, null=True)),
                ("refused_parameters", models.JSONField(blank=True, default=list)),
                ("gives_logprobs", models.BooleanField(blank=True, null=True)),
                ("next_call_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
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
        migrations.AddField(
            model_name="evaluatorversion",
            name="judge",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.RESTRICT,
                related_name="versions",
                to="evals.judge",
            ),
        ),
        migrations.AddField(
            model_name="evaluatorversion",
            name="strong_judge",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.RESTRICT,
                related_name="+",
                to="evals.judge",
            ),
        ),
        migrations.CreateModel(
            name="CachedReply",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=64)),
                ("reply", models.TextField()),
                (
                    "traces",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.BigIntegerField(), default=list, size=None
                    ),
                ),
                (
                    "created_at",
                    models.DateTimeField(db_index=True, default=django.utils.timezone.now),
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
                    "judge",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="evals.judge",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="JudgeFlag",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("message", models.TextField()),
                ("raised_at", models.DateTimeField(auto_now_add=True)),
                ("cleared_at", models.DateTimeField(null=True)),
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
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="flags",
                        to="evals.evaluatorversion",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="JudgeUsage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("day", models.DateField()),
                ("purpose", models.CharField(max_length=60)),
                ("calls", models.PositiveIntegerField(default=0)),
                ("cached_calls", models.PositiveIntegerField(default=0)),
                ("failed_calls", models.PositiveIntegerField(default=0)),
                ("unpriced_calls", models.PositiveIntegerField(default=0)),
                ("input_tokens", models.BigIntegerField(default=0)),
                ("output_tokens", models.BigIntegerField(default=0)),
                ("cost_usd", models.FloatField(default=0.0)),
                (
                    "judge",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="usage",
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
        ),
        migrations.CreateModel(
            name="JudgingSettings",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("daily_budget_usd", models.FloatField(blank=True, null=True)),
                ("failure_cost_usd", models.FloatField(blank=True, null=True)),
                ("load_probability", models.FloatField(default=1.0)),
                ("pace", models.FloatField(default=3.0)),
                ("judged_since_review", models.PositiveIntegerField(default=0)),
                ("reviewed_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("served_at", models.DateTimeField(default=django.utils.timezone.now)),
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
            name="KnownAnswer",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("supplier", models.CharField(max_length=200)),
                ("question_digest", models.BigIntegerField()),
                ("text", models.TextField()),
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
            name="Reference",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("text", models.TextField()),
                (
                    "source",
                    models.CharField(
                        choices=[
                            ("span", "Span attribute"),
                            ("api", "API"),
                            ("reviewer", "Reviewer"),
                            ("golden", "Golden case"),
                        ],
                        max_length=10,
                    ),
                ),
                ("author", models.CharField(blank=True, max_length=300)),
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
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="references",
                        to="traces.trace",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Score",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("start_time", models.DateTimeField()),
                (
                    "origin",
                    models.CharField(
                        choices=[("production", "Production"), ("gate", "Gate")],
                        default="production",
                        max_length=12,
                    ),
                ),
                ("state", models.CharField(max_length=20)),
                ("value", models.FloatField(null=True)),
                ("passed", models.BooleanField(null=True)),
                ("threshold", models.FloatField()),
                ("estimate", models.BooleanField(default=False)),
                ("method", models.CharField(blank=True, max_length=200)),
                ("reason", models.TextField(blank=True)),
                ("evidence", models.JSONField(default=list)),
                ("span_id", models.CharField(blank=True, max_length=16)),
                ("cost_usd", models.FloatField(default=0.0, null=True)),
                ("probability", models.FloatField(default=1.0)),
                (
                    "reference_source",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("span", "Span attribute"),
                            ("api", "API"),
                            ("reviewer", "Reviewer"),
                            ("golden", "Golden case"),
                        ],
                        max_length=10,
                    ),
                ),
                ("fingerprint", models.BigIntegerField(default=0)),
                ("representative", models.BooleanField(default=True)),
                ("superseded", models.BooleanField(default=False)),
                ("current", models.BooleanField(default=True)),
                ("counted", models.BooleanField(default=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "evaluator",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="scores",
                        to="evals.evaluator",
                    ),
                ),
                (
                    "judge",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="+",
                        to="evals.judge",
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
                (
                    "trace",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="scores",
                        to="traces.trace",
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="scores",
                        to="evals.evaluatorversion",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Assessment",
            fields=[
                (
                    "trace",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        primary_key=True,
                        related_name="assessment",
                        serialize=False,
                        to="traces.trace",
                    ),
                ),
                ("start_time", models.DateTimeField()),
                (
                    "origin",
                    models.CharField(
                        choices=[("production", "Production"), ("gate", "Gate")],
                        default="production",
                        max_length=12,
                    ),
                ),
                (
                    "verdict",
                    models.CharField(
                        choices=[("pass", "Pass"), ("fail", "Fail"), ("not_judged", "Not judged")],
                        default="not_judged",
                        max_length=12,
                    ),
                ),
                ("diagnosis", models.CharField(blank=True, max_length=20)),
                (
                    "cannot_rule_out",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=20), default=list, size=None
                    ),
                ),
                ("cause", models.CharField(blank=True, max_length=60)),
                ("reason", models.CharField(blank=True, max_length=300)),
                ("failing_step", models.CharField(blank=True, max_length=200)),
                ("failing_span", models.CharField(blank=True, max_length=16)),
                ("context_recall", models.FloatField(null=True)),
                ("faithfulness", models.FloatField(null=True)),
                ("correctness", models.FloatField(null=True)),
                ("response_relevance", models.FloatField(null=True)),
                ("recall_is_estimate", models.BooleanField(default=False)),
                (
                    "passed",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.IntegerField(), default=list, size=None
                    ),
                ),
                (
                    "failed",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.IntegerField(), default=list, size=None
                    ),
                ),
                ("checks", models.JSONField(default=dict)),
                ("drawn", models.BooleanField(default=False)),
                ("probability", models.FloatField(default=1.0)),
                ("reviewer_reference", models.BooleanField(default=False)),
                (
                    "population_verdict",
                    models.CharField(
                        choices=[("pass", "Pass"), ("fail", "Fail"), ("not_judged", "Not judged")],
                        default="not_judged",
                        max_length=12,
                    ),
                ),
                ("population_diagnosis", models.CharField(blank=True, max_length=20)),
                ("population_recall", models.FloatField(null=True)),
                ("population_correctness", models.FloatField(null=True)),
                ("question_digest", models.BigIntegerField(null=True)),
                ("judging_cost_usd", models.FloatField(default=0.0)),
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
            options={
                "indexes": [
                    models.Index(fields=["project", "start_time"], name="assessment_time"),
                    models.Index(
                        condition=models.Q(("verdict", "fail")),
                        fields=["project", "cause"],
                        name="assessment_failures",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="DailySpend",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("day", models.DateField()),
                ("spent_usd", models.FloatField(default=0.0)),
                ("exhausted_at", models.DateTimeField(null=True)),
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
                "constraints": [
                    models.UniqueConstraint(fields=("project", "day"), name="one_daily_spend")
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="evaluator",
            constraint=models.UniqueConstraint(fields=("project", "name"), name="evaluator_name"),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(fields=["project", "priority", "due_at"], name="job_order"),
        ),
        migrations.AddConstraint(
            model_name="judge",
            constraint=models.UniqueConstraint(fields=("project", "name"), name="judge_name"),
        ),
        migrations.AddConstraint(
            model_name="evaluatorversion",
            constraint=models.UniqueConstraint(
                fields=("evaluator", "number"), name="evaluator_version_number"
            ),
        ),
        migrations.AddIndex(
            model_name="cachedreply",
            index=django.contrib.postgres.indexes.GinIndex(
                fields=["traces"], name="cached_reply_traces"
            ),
        ),
        migrations.AddConstraint(
            model_name="cachedreply",
            constraint=models.UniqueConstraint(fields=("judge", "key"), name="one_cached_reply"),
        ),
        migrations.AddConstraint(
            model_name="judgeflag",
            constraint=models.UniqueConstraint(
                condition=models.Q(("cleared_at", None)),
                fields=("version",),
                name="one_open_judge_flag",
            ),
        ),
        migrations.AddConstraint(
            model_name="judgeusage",
            constraint=models.UniqueConstraint(
                fields=("judge", "day", "purpose"), name="one_judge_usage"
            ),
        ),
        migrations.AddConstraint(
            model_name="judgingsettings",
            constraint=models.UniqueConstraint(fields=("project",), name="one_judging_settings"),
        ),
        migrations.AddConstraint(
            model_name="knownanswer",
            constraint=models.UniqueConstraint(
                fields=("project", "question_digest", "supplier"), name="one_known_answer"
            ),
        ),
        migrations.AddIndex(
            model_name="score",
            index=models.Index(fields=["evaluator", "start_time"], name="score_evaluator_time"),
        ),
        migrations.AddIndex(
            model_name="score",
            index=models.Index(fields=["version", "id"], name="score_version"),
        ),
    ]
