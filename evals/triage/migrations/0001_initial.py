import django.contrib.postgres.fields
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        ("traces", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Occurrence",
            fields=[
                (
                    "trace",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        primary_key=True,
                        related_name="occurrence",
                        serialize=False,
                        to="traces.trace",
                    ),
                ),
                ("rule_version", models.PositiveSmallIntegerField()),
                ("cause", models.CharField(max_length=20)),
                ("step", models.CharField(blank=True, max_length=200)),
                ("is_error", models.BooleanField()),
                (
                    "source",
                    models.CharField(
                        choices=[
                            ("judge", "Judge"),
                            ("error", "Error"),
                            ("user", "Thumbs-down"),
                            ("reviewer", "Reviewer"),
                        ],
                        max_length=10,
                    ),
                ),
                ("start_time", models.DateTimeField()),
                ("release", models.CharField(blank=True, max_length=300)),
                ("environment", models.CharField(blank=True, max_length=300)),
                ("user_id", models.CharField(blank=True, max_length=300)),
                (
                    "opinion",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("", "Not reviewed"),
                            ("confirmed", "Confirmed"),
                            ("rediagnosed", "Diagnosis changed"),
                            ("dismissed", "Not a failure"),
                        ],
                        max_length=12,
                    ),
                ),
                (
                    "dismissed",
                    models.GeneratedField(
                        db_persist=True,
                        expression=models.Q(("opinion", "dismissed")),
                        output_field=models.BooleanField(),
                    ),
                ),
                ("pinned", models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name="FailureMode",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("title", models.CharField(max_length=200)),
                ("renamed", models.BooleanField(default=False)),
                (
                    "quoted",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.BigIntegerField(), default=list, size=None
                    ),
                ),
                ("cause", models.CharField(max_length=20)),
                ("step", models.CharField(blank=True, max_length=200)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("new", "New"),
                            ("regressed", "Regressed"),
                            ("acknowledged", "Acknowledged"),
                            ("covered", "Covered by a golden case"),
                            ("resolved", "Resolved"),
                            ("ignored", "Ignored"),
                        ],
                        default="new",
                        max_length=12,
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0)),
                ("worked_on", models.BooleanField(default=False)),
                ("trace_count", models.PositiveIntegerField(default=0)),
                ("unreviewed_count", models.PositiveIntegerField(default=0)),
                ("user_count", models.PositiveIntegerField(default=0)),
                ("first_seen", models.DateTimeField(null=True)),
                ("last_seen", models.DateTimeField(null=True)),
                ("first_release", models.CharField(blank=True, max_length=300)),
                ("last_release", models.CharField(blank=True, max_length=300)),
                (
                    "examples",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.BigIntegerField(), default=list, size=None
                    ),
                ),
                ("resolved_at", models.DateTimeField(null=True)),
                (
                    "known_releases",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), default=list, size=None
                    ),
                ),
                ("regressions", models.PositiveIntegerField(default=0)),
                ("changes", models.PositiveIntegerField(default=0)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "assignee",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "merged_into",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="absorbed",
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
                    "typical_trace",
                    models.ForeignKey(
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="traces.trace",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Activity",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("author", models.CharField(max_length=300)),
                ("text", models.TextField()),
                ("is_comment", models.BooleanField(default=False)),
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
                    "mode",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="activity",
                        to="triage.failuremode",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Meaning",
            fields=[
                (
                    "occurrence",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="meaning",
                        serialize=False,
                        to="triage.occurrence",
                    ),
                ),
                ("text", models.TextField()),
                ("vector", models.BinaryField()),
            ],
        ),
        migrations.AddField(
            model_name="occurrence",
            name="mode",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="occurrences",
                to="triage.failuremode",
            ),
        ),
        migrations.AddField(
            model_name="occurrence",
            name="project",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="accounts.project",
            ),
        ),
        migrations.CreateModel(
            name="ModeHour",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("hour", models.DateTimeField()),
                ("count", models.IntegerField()),
                (
                    "mode",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="hours",
                        to="triage.failuremode",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ModePattern",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("rule_version", models.PositiveSmallIntegerField()),
                ("cause", models.CharField(max_length=20)),
                ("step", models.CharField(blank=True, max_length=200)),
                ("is_error", models.BooleanField()),
                ("centre", models.BinaryField(null=True)),
                ("radius", models.FloatField(default=0.0)),
                (
                    "mode",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="patterns",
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
                    "taught_by",
                    models.ForeignKey(
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="traces.trace",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="ModeTally",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("field", models.CharField(max_length=12)),
                ("value", models.CharField(max_length=300)),
                ("count", models.IntegerField()),
                (
                    "mode",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tallies",
                        to="triage.failuremode",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Review",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("batch", models.UUIDField(db_index=True)),
                ("author", models.CharField(max_length=300)),
                (
                    "opinion",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("", "Not reviewed"),
                            ("confirmed", "Confirmed"),
                            ("rediagnosed", "Diagnosis changed"),
                            ("dismissed", "Not a failure"),
                        ],
                        max_length=12,
                    ),
                ),
                ("diagnosis", models.CharField(blank=True, max_length=20)),
                ("moved_to", models.BigIntegerField(null=True)),
                ("found_in", models.BigIntegerField(null=True)),
                ("previous", models.BigIntegerField(null=True)),
                ("is_undo", models.BooleanField(default=False)),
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
                    "trace",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="triage_reviews",
                        to="traces.trace",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="UngroupedTrace",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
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
                "abstract": False,
            },
        ),
        migrations.AddIndex(
            model_name="failuremode",
            index=models.Index(
                condition=models.Q(("changes__gt", 0)), fields=["id"], name="mode_changed"
            ),
        ),
        migrations.AddIndex(
            model_name="occurrence",
            index=models.Index(fields=["mode", "start_time"], name="occurrence_time"),
        ),
        migrations.AddIndex(
            model_name="occurrence",
            index=models.Index(
                condition=models.Q(("opinion", "")),
                fields=["mode", "start_time"],
                name="unreviewed_in_mode",
            ),
        ),
        migrations.AddIndex(
            model_name="occurrence",
            index=models.Index(
                condition=models.Q(("opinion", "")),
                fields=["project", "start_time"],
                name="unreviewed_in_project",
            ),
        ),
        migrations.AddConstraint(
            model_name="modehour",
            constraint=models.UniqueConstraint(fields=("mode", "hour"), name="one_mode_hour"),
        ),
        migrations.AddConstraint(
            model_name="modetally",
            constraint=models.UniqueConstraint(
                fields=("mode", "field", "value"), name="one_mode_tally"
            ),
        ),
    ]
