"""Replace the four flags of `Score` with `visibility` and `sample_role`.

A counted score is always representative, and a superseded one is neither current nor counted, so
the conversion is lossless. Both columns change type in one statement, which rewrites the table
once and leaves no dead rows.
"""

from django.db import migrations, models

FLAGS_TO_STATUS = """
ALTER TABLE evals_score
    ALTER current TYPE varchar(10) USING
        CASE WHEN current THEN 'displayed' WHEN superseded THEN 'superseded' ELSE 'hidden' END,
    ALTER counted TYPE varchar(10) USING
        CASE WHEN counted THEN 'counted' WHEN representative THEN 'replaced' ELSE 'unsampled' END;
ALTER TABLE evals_score DROP superseded, DROP representative;
ALTER TABLE evals_score RENAME current TO visibility;
ALTER TABLE evals_score RENAME counted TO sample_role;
"""
STATUS_TO_FLAGS = """
ALTER TABLE evals_score ADD superseded boolean, ADD representative boolean;
ALTER TABLE evals_score
    ALTER superseded TYPE boolean USING visibility = 'superseded',
    ALTER representative TYPE boolean USING sample_role <> 'unsampled',
    ALTER visibility TYPE boolean USING visibility = 'displayed',
    ALTER sample_role TYPE boolean USING sample_role = 'counted';
ALTER TABLE evals_score ALTER superseded SET NOT NULL, ALTER representative SET NOT NULL;
ALTER TABLE evals_score RENAME visibility TO current;
ALTER TABLE evals_score RENAME sample_role TO counted;
"""


class Migration(migrations.Migration):
    dependencies = [("evals", "0003_editions")]

    operations = [
        migrations.RunSQL(
            FLAGS_TO_STATUS,
            STATUS_TO_FLAGS,
            state_operations=[
                migrations.RemoveField("score", "current"),
                migrations.RemoveField("score", "counted"),
                migrations.RemoveField("score", "representative"),
                migrations.RemoveField("score", "superseded"),
                migrations.AddField(
                    "score", "visibility", models.CharField(max_length=10, default="hidden")
                ),
                migrations.AddField(
                    "score", "sample_role", models.CharField(max_length=10, default="unsampled")
                ),
            ],
        )
    ]
