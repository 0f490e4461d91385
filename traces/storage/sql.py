"""Run SQL on Django's connection with binary parameters, bound by the server."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import psycopg
from django.db import connection
from psycopg import generators, pq
from psycopg.abc import PQGen
from psycopg.adapt import Transformer

MAX_PREPARED_STATEMENTS = 100  # per connection
BINARY = pq.Format.BINARY

_prepared_statement_names: WeakKeyDictionary[psycopg.Connection[Any], dict[str, bytes]] = (
    WeakKeyDictionary()
)


class SqlStatement(NamedTuple):
    query: str  # with $1, $2 and so on
    parameters: Sequence[bytes] = ()  # in Postgres's binary form, which for text and JSON is UTF-8


def encode_bigint(number: int) -> bytes:
    return number.to_bytes(8, signed=True)


def execute_query(query: str, parameters: Mapping[str, Any]) -> list[Any]:
    """Execute `query` and return its rows, if any. Django's cursor would fetch bytea as hex."""
    connection.close_if_health_check_failed()
    connection.ensure_connection()
    with connection.wrap_database_errors, psycopg.Cursor(connection.connection) as cursor:
        cursor.execute(query, parameters, binary=True)
        return cursor.fetchall() if cursor.rownumber is not None else []


def execute_prepared(*statements: SqlStatement) -> list[list[Any]]:
    """Execute `statements` as one transaction in one round trip, and return the rows of each.

    This uses libpq's pipeline mode directly, because psycopg's takes eight times the CPU. Plans
    stay cached while tables grow, so each statement must allow only a plan that scales.
    """
    connection.ensure_connection()
    psycopg_connection = connection.connection
    # Restored only on success: after an error, the server's prepared statements are unknown.
    statement_names = _prepared_statement_names.pop(psycopg_connection, {})
    with connection.wrap_database_errors:
        results = psycopg_connection.wait(
            _run_pipeline(psycopg_connection.pgconn, statement_names, statements)
        )
        for result in results:
            if result.status == pq.ExecStatus.FATAL_ERROR:
                raise psycopg.errors.error_from_result(result)
    if len(statement_names) < MAX_PREPARED_STATEMENTS:
        _prepared_statement_names[psycopg_connection] = statement_names
    loader, rows = Transformer(), []
    for result in results:
        if result.status == pq.ExecStatus.TUPLES_OK:
            loader.set_pgresult(result)
            rows.append(loader.load_rows(0, result.ntuples, tuple))
    return rows


def _run_pipeline(
    pgconn: pq.abc.PGconn, statement_names: dict[str, bytes], statements: Sequence[SqlStatement]
) -> PQGen[list[pq.abc.PGresult]]:
    pgconn.enter_pipeline_mode()
    if not statement_names:
        pgconn.send_query_params(b"DEALLOCATE ALL", None)
    for query, parameters in statements:
        if query not in statement_names:
            statement_names[query] = b"sluiceway_%d" % len(statement_names)
            pgconn.send_prepare(statement_names[query], query.encode())
        pgconn.send_query_prepared(
            statement_names[query], parameters, [BINARY] * len(parameters), BINARY
        )
    pgconn.pipeline_sync()
    yield from generators.send(pgconn)
    results: list[pq.abc.PGresult] = []
    while not results or results[-1].status != pq.ExecStatus.PIPELINE_SYNC:
        results += yield from generators.fetch_many(pgconn)
    pgconn.exit_pipeline_mode()
    return results
