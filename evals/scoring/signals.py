"""Signals that the scoring pipeline sends to the apps that depend on it."""

from django.dispatch import Signal

# Sent with `project_id` and `trace_pks`, inside the transaction that saves their assessments: once
# after a trace's deterministic checks, and again whenever judges add scores. It fires at the ingest
# rate, so a receiver should only enqueue its work.
traces_assessed = Signal()
