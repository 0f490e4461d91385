"""Span storage in Postgres. This is on ingest's hot path, so it uses SQL instead of the ORM."""
