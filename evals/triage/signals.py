"""Signals for the apps above triage. Each is sent inside the transaction that made the change."""

from django.dispatch import Signal

# Argument: `mode`, which is new or regressed, with its `typical_trace` set.
mode_opened = Signal()
# Arguments: `source` and `target`. Everything that referred to `source` now belongs to `target`.
modes_merged = Signal()
