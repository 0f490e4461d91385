"""Deterministic evaluators. They run on every trace, so each returns as early as it can."""
