"""Criteria tables, and standards: a frozen table paired with a golden version."""
