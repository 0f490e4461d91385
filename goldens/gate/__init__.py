"""Gate runs: trial evaluation, the release decision, and reports."""
