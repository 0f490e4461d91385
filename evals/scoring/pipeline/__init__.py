"""The scoring pipeline: from a settled trace to its stored verdict.

`run_checks` takes each trace from the ingest outbox, runs the deterministic evaluators and queues
jobs for the sampled traces. `run_judges` leases jobs and runs the model judges. Both end with the
same steps, in one transaction:

1. `ScoreWriter` locks the traces, loads their stored scores, and adds the new results.
2. `assess_traces` derives each trace's diagnosis, and then its verdict.
3. `ScoreWriter.save` writes both, and notifies the outboxes of the audit, trends and triage.

`load_shedding` lowers the sampling probability when judges lag.
"""
