from django.contrib.postgres.indexes import GinIndex
from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("traces", "0002_chunks")]

    operations = [
        migrations.AddIndex(
            "trace",
            GinIndex(fields=["models", "tools"], gin_pending_list_limit=256, name="trace_names"),
        )
    ]
