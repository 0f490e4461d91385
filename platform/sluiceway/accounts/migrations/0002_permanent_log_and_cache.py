from django.db import migrations

from sluiceway.common.immutable import protect

# What `createcachetable` would make, so that `migrate` is the only step.
CACHE_TABLE = """
CREATE TABLE cache (
    cache_key varchar(255) PRIMARY KEY, value text NOT NULL, expires timestamptz NOT NULL
);
CREATE INDEX cache_expires ON cache (expires);
"""


class Migration(migrations.Migration):
    dependencies = [("accounts", "0001_initial")]

    operations = [protect("accounts_change"), migrations.RunSQL(CACHE_TABLE, "DROP TABLE cache")]
