"""Declared revisions of scoring behaviour, one for each judge type and evaluator kind.

Increment a revision when the same input can get a different score: a changed prompt,
precondition, model or weight. Each evaluator that depends on it then gets a new version on
upgrade, which restarts its audit and stops the gates that pin it. `test_revisions.py` fails when
behaviour changes and no revision does.
"""

import re

JUDGE_REVISIONS = {"local": 1, "remote": 1}

KIND_REVISIONS = {
    "assertions": 1,
    "context_recall": 1,
    "correctness": 1,
    "cost_usd": 1,
    "faithfulness": 1,
    "g_eval": 1,
    "json_schema": 1,
    "latency_ms": 1,
    "leaks": 1,
    "python": 1,
    "regex": 1,
    "repetition": 1,
    "response_relevance": 1,
    "side_effects": 1,
    "tokens": 1,
    "tool_errors": 1,
    "tool_parameter_accuracy": 1,
    "tool_selection_accuracy": 1,
    "trajectory": 1,
}

_SOURCE_DIGEST = re.compile("[0-9a-f]{8}")


def build_edition(kind: str, *judge_types: str) -> str:
    """Join the revision of `kind` and that of each of `judge_types` with dots, as in "1.2"."""
    revisions = [KIND_REVISIONS[kind], *(JUDGE_REVISIONS[name] for name in judge_types)]
    return ".".join(map(str, revisions))


def is_current_edition(edition: str, kind: str, *judge_types: str) -> bool:
    """Return whether a stored `edition` denotes the behaviour of this release.

    Rows from data format 2 hold a digest of the local judge's source, or nothing for other
    evaluators; both denote revision 1. Rows from format 1 hold nothing for the local judge
    either, whose models then differed from those of revision 1.
    """
    if not edition and "local" in judge_types:
        return False
    if not edition or _SOURCE_DIGEST.fullmatch(edition):
        edition = ".".join("1" * (1 + len(judge_types)))
    return edition == build_edition(kind, *judge_types)
