"""Draft candidate cases for uncovered failure modes, and compute the coverage."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import Http404

from evals.audit.blinding import exclude_hidden_traces
from evals.triage.models import OPEN_STATES, FailureMode, ModeState
from goldens.models import Candidate, CaseOrigin, DraftCase
from goldens.promotion import draft_case_from_trace
from sluiceway.accounts.access import Actor, Permission
from sluiceway.accounts.models import Project
from sluiceway.common.errors import InputError

CANDIDATE_BATCH_SIZE = 100


@dataclass(frozen=True)
class FailureCoverage:
    """Counts of production failures, excluding ignored modes, and of those a case covers."""

    failures: int
    covered: int
    published: int
    modes: int
    covered_modes: int

    @property
    def share(self) -> float | None:
        return self.covered / self.failures if self.failures else None

    @property
    def unpublished(self) -> int:
        return self.covered - self.published


def query_covering_cases(**text_filter: Any) -> QuerySet[CaseOrigin]:
    in_draft = DraftCase.objects.filter(
        golden_set=OuterRef("golden_set"), case_id=OuterRef("case_id"), **text_filter
    )
    return CaseOrigin.objects.filter(Exists(in_draft))


def _build_covered_filter(**text_filter: Any) -> Exists:
    return Exists(query_covering_cases(**text_filter).filter(mode=OuterRef("pk")))


def compute_coverage(project: Project) -> FailureCoverage:
    modes = FailureMode.objects.listed().filter(project=project).exclude(state=ModeState.IGNORED)
    rows = list(
        modes.annotate(
            is_drafted=_build_covered_filter(),
            is_published=_build_covered_filter(text__published=True),
        ).values_list("trace_count", "is_drafted", "is_published")
    )
    return FailureCoverage(
        failures=sum(count for count, _, _ in rows),
        covered=sum(count for count, is_drafted, _ in rows if is_drafted),
        published=sum(count for count, _, is_published in rows if is_published),
        modes=len(rows),
        covered_modes=sum(is_drafted for _, is_drafted, _ in rows),
    )


def _query_uncovered_modes() -> QuerySet[FailureMode]:
    return FailureMode.objects.listed().filter(~_build_covered_filter(), state__in=OPEN_STATES)


def query_open_candidates(actor: Actor) -> QuerySet[Candidate]:
    modes = _query_uncovered_modes().filter(project=actor.project)
    open_rows = actor.rows(Candidate).filter(mode__in=modes)
    # Listing a trace as a candidate would reveal to a blind auditor that it failed.
    open_rows = exclude_hidden_traces(actor, open_rows, "mode__typical_trace")
    return (
        open_rows.exclude(body="")
        .defer("body")
        .select_related("mode")
        .order_by("-mode__trace_count")
    )


def dismiss_candidate(actor: Actor, candidate: Candidate) -> None:
    actor.require(Permission.EDIT_STANDARD)
    Candidate.objects.filter(pk=candidate.pk).update(dismissed=True, body="", question="")


def draft_candidates(**mode_filter: Any) -> None:
    """Create a candidate for each uncovered mode, or update it if `typical_trace` has changed."""
    up_to_date = Candidate.objects.filter(
        Q(dismissed=True) | Q(trace_id=OuterRef("typical_trace__trace_id")), mode=OuterRef("pk")
    )
    modes = _query_uncovered_modes().filter(
        ~Exists(up_to_date), typical_trace__span_count__gt=0, **mode_filter
    )
    for mode in modes.select_related("typical_trace")[:CANDIDATE_BATCH_SIZE]:
        trace = mode.typical_trace
        assert trace
        try:
            body = draft_case_from_trace(trace).json_text
        except InputError, Http404:
            body = ""
        Candidate.objects.update_or_create(
            project_id=mode.project_id,
            mode=mode,
            defaults={
                "trace_id": trace.trace_id,
                "session_id": trace.session_id,
                "user_id": trace.user_id,
                "question": trace.input,
                "body": body,
            },
        )
