"""Database-enforced immutability for published rows."""

from django.db.migrations import RunSQL

_TRIGGER_FUNCTION_SQL = """
CREATE OR REPLACE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'rows of % are immutable', TG_TABLE_NAME USING ERRCODE = 'restrict_violation';
END $$
"""


def protect(table: str, *, when: str = "true") -> RunSQL:
    """Return a migration operation that blocks UPDATE and DELETE of rows in `table`.

    `when` is an SQL condition on `OLD` that selects the protected rows.
    """
    return RunSQL(
        [
            _TRIGGER_FUNCTION_SQL,
            f"CREATE TRIGGER immutable BEFORE UPDATE OR DELETE ON {table} "
            f"FOR EACH ROW WHEN ({when}) EXECUTE FUNCTION refuse_change()",
        ],
        reverse_sql=f"DROP TRIGGER immutable ON {table}",
    )
