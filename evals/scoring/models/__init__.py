"""Evaluator configuration, scoring results, and the job queue."""

from evals.scoring.models.configuration import (
    Dimension,
    Evaluator,
    EvaluatorVersion,
    Judge,
    JudgeFlag,
    JudgeKind,
    JudgingSettings,
)
from evals.scoring.models.jobs import (
    Backfill,
    CachedReply,
    DailySpend,
    Job,
    JobPriority,
    JudgeRun,
    JudgeRunState,
    JudgeUsage,
)
from evals.scoring.models.outbox import TraceOutbox
from evals.scoring.models.results import (
    Assessment,
    KnownAnswer,
    Reference,
    ReferenceSource,
    Score,
    TraceVerdictValue,
)

__all__ = [
    "Assessment",
    "Backfill",
    "CachedReply",
    "DailySpend",
    "Dimension",
    "Evaluator",
    "EvaluatorVersion",
    "Job",
    "JobPriority",
    "Judge",
    "JudgeFlag",
    "JudgeKind",
    "JudgeRun",
    "JudgeRunState",
    "JudgeUsage",
    "JudgingSettings",
    "KnownAnswer",
    "Reference",
    "ReferenceSource",
    "Score",
    "TraceOutbox",
    "TraceVerdictValue",
]
