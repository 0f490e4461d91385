"""Write many rows in one statement, without the ORM's per-value overhead."""

from collections.abc import Sequence

import orjson
from django.db import connection, models


def bulk_upsert(rows: Sequence[models.Model]) -> None:
    """Insert `rows` of one model, replacing existing rows if they have primary keys.

    Every value must be JSON-serializable or a datetime.
    """
    if not rows:
        return
    meta, has_pk = rows[0]._meta, rows[0].pk is not None
    columns = [field.attname for field in meta.concrete_fields if has_pk or not field.primary_key]
    column_list = ", ".join(f'"{column}"' for column in columns)
    query = (
        f"INSERT INTO {meta.db_table} ({column_list}) "
        f"SELECT {column_list} FROM json_populate_recordset(NULL::{meta.db_table}, %s::json)"
    )
    if has_pk:
        assignments = ", ".join(f'"{column}" = excluded."{column}"' for column in columns)
        query += f" ON CONFLICT ({meta.pk.attname}) DO UPDATE SET {assignments}"
    values = [{column: row.__dict__[column] for column in columns} for row in rows]
    with connection.cursor() as cursor:
        cursor.execute(query, [orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY).decode()])
