"""Promote a trace to a golden case, and find near-duplicate cases."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.http import Http404

from evals.audit.blinding import load_hidden_trace_pks
from evals.scoring.models import Assessment
from evals.triage.actions import mark_covered
from evals.triage.models import Occurrence
from goldens.case_drafting import draft_case, propose_trajectory_from_views
from goldens.case_schema import GoldenCase, apply_case_edits, parse_case
from goldens.models import Candidate, DraftCase
from goldens.serialization import from_json
from goldens.set_actions import extract_question_terms, get_or_create_set, save_case
from goldens.trajectories.constraints import Trajectory
from goldens.trajectories.evaluators import match_trace
from goldens.trajectories.matcher import TrajectoryMatch
from sluiceway.accounts.access import Actor
from sluiceway.common.errors import InputError
from traces.models import Trace, TraceOrigin
from traces.queries import load_views
from traces.trace_view import TraceView

MIN_DUPLICATE_SIMILARITY = 0.6
MAX_LISTED_DUPLICATES = 5
MAX_PREVIEW_TRACES = 20
MAX_EXAMPLE_TRACES = 50
MAX_SEARCHED_TRACES = 5000


@dataclass(frozen=True)
class NearDuplicate:
    golden_set: str
    id: str
    question: str
    similarity: float


def draft_case_from_trace(trace: Trace) -> GoldenCase:
    view = load_views([trace]).get(trace.pk)
    if view is None:
        raise Http404(f"Trace {trace.trace_id} does not exist.")
    occurrences = Occurrence.objects.filter(trace=trace, dismissed=False).values_list(
        "cause", "mode"
    )
    diagnoses = Assessment.objects.filter(trace=trace).values_list("diagnosis", flat=True)
    diagnosis, mode_id = occurrences.first() or (diagnoses.first() or "", None)
    return draft_case(view, diagnosis, mode_id)


def load_proposed_case(actor: Actor, trace_id: str) -> GoldenCase:
    """Return the case drafted from the trace, or the candidate's copy if the trace has expired."""
    if trace := actor.rows(Trace).filter(trace_id=trace_id).first():
        case = draft_case_from_trace(trace)
        return _remove_diagnosis(case) if load_hidden_trace_pks(actor, [trace.pk]) else case
    if candidate := actor.rows(Candidate).filter(trace_id=trace_id).exclude(body="").first():
        return parse_case(from_json(candidate.body, "The candidate"))
    raise Http404(f"Trace {trace_id} does not exist.")


def _remove_diagnosis(case: GoldenCase) -> GoldenCase:
    source = case.origin.model_dump(exclude_unset=True, exclude={"diagnosis", "failure_mode"})
    return parse_case(case.document | {"id": f"case-{case.id[-8:]}", "source": source})


@transaction.atomic
def promote_trace(
    actor: Actor, set_name: str, trace_id: str, corrections: Mapping[str, Any]
) -> GoldenCase:
    """Add the trace's case to the set's draft. A value of None in `corrections` removes a field."""
    proposed = load_proposed_case(actor, trace_id).document
    case = apply_case_edits(proposed, {**corrections, "source": proposed["source"]})
    if case.reference is None and not case.assertions and not case.constraints:
        raise InputError(
            "The case checks nothing. Add a reference answer, an assertion or a "
            "trajectory constraint."
        )
    golden_set = get_or_create_set(actor, set_name)
    save_case(actor, golden_set, case, expected_digest="")
    origin = golden_set.origins.get(case_id=case.id, trace_id=trace_id)
    if candidate := actor.rows(Candidate).filter(trace_id=trace_id).first():
        origin.session_id, origin.user_id = candidate.session_id, candidate.user_id
        origin.mode_id = origin.mode_id or candidate.mode_id
        origin.save()
    if origin.mode:
        mark_covered(origin.mode, actor)
        Candidate.objects.filter(mode=origin.mode).delete()
    return case


def find_near_duplicates(actor: Actor, case: GoldenCase) -> list[NearDuplicate]:
    """Return the draft cases whose question terms are most similar (Jaccard) to `case`'s."""
    terms = set(extract_question_terms(case))
    rows = DraftCase.objects.filter(
        golden_set__project=actor.project,
        text__terms__overlap=list(terms),
        text__terms__len__range=(
            len(terms) * MIN_DUPLICATE_SIMILARITY,
            len(terms) / MIN_DUPLICATE_SIMILARITY,
        ),
    ).exclude(text__digest=case.digest)
    similarities = {
        pk: len(terms.intersection(other_terms)) / len(terms.union(other_terms))
        for pk, other_terms in rows.values_list("pk", "text__terms")
    }
    closest = sorted(similarities, key=lambda pk: -similarities[pk])[:MAX_LISTED_DUPLICATES]
    similar_cases = DraftCase.objects.filter(
        pk__in=[pk for pk in closest if similarities[pk] >= MIN_DUPLICATE_SIMILARITY]
    )
    columns = ("pk", "golden_set__name", "case_id", "text__outline")
    duplicates = [
        NearDuplicate(name, case_id, outline["question"], similarities[pk])
        for pk, name, case_id, outline in similar_cases.values_list(*columns)
    ]
    return sorted(duplicates, key=lambda duplicate: -duplicate.similarity)


def propose_constraints(actor: Actor, trace_ids: Sequence[str]) -> Trajectory:
    if not 1 <= len(trace_ids) <= MAX_EXAMPLE_TRACES:
        raise InputError(
            f"Choose from 1 to {MAX_EXAMPLE_TRACES} traces with a correct trajectory; "
            f"got {len(trace_ids):,}."
        )
    views = list(load_views(actor.rows(Trace).filter(trace_id__in=trace_ids)).values())
    if missing := set(trace_ids) - {view.trace_id for view in views}:
        raise InputError(f"Trace {min(missing)} does not exist.")
    return propose_trajectory_from_views(views)


def match_recent_traces(
    actor: Actor, trajectory: Trajectory, source_trace_id: str | None = None
) -> list[tuple[TraceView, TrajectoryMatch]]:
    """Match `trajectory` to the source trace, then to the newest traces that call its tools."""
    recent = actor.rows(Trace).filter(origin=TraceOrigin.PRODUCTION).order_by("-start_time")
    traces = Trace.objects.filter(pk__in=recent.values("pk")[:MAX_SEARCHED_TRACES])
    tools = [entry.tool for entry in (*trajectory.required, *trajectory.forbidden)]
    traces = traces.filter(tools__overlap=tools) if tools else traces.exclude(tools=[])
    source_traces = actor.rows(Trace).filter(trace_id=source_trace_id or "")
    views = load_views([*source_traces, *traces.order_by("-start_time")[:MAX_PREVIEW_TRACES]])
    return [(view, match_trace(trajectory, view)) for view in views.values()]
