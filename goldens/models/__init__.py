from goldens.models.runs import GateRun, GateVerdict, OpenRun, Trial, TrialExitReason, TrialStage
from goldens.models.sets import Candidate, CaseOrigin, CaseText, DraftCase, GoldenSet, GoldenVersion
from goldens.models.standards import Approval, CriteriaTable, FrozenCriteria, Standard

__all__ = [
    "Approval",
    "Candidate",
    "CaseOrigin",
    "CaseText",
    "CriteriaTable",
    "DraftCase",
    "FrozenCriteria",
    "GateRun",
    "GateVerdict",
    "GoldenSet",
    "GoldenVersion",
    "OpenRun",
    "Standard",
    "Trial",
    "TrialExitReason",
    "TrialStage",
]
