"""Shared types and pure decisions: preconditions, diagnosis, verdicts, statistics."""
