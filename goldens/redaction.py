"""Erasure and redaction of golden data.

An erasure only lists the cases that contain the data. Redaction, which is logged, removes it.
"""

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import Http404

from goldens.links import build_case_path
from goldens.models import Candidate, CaseOrigin, CaseText, GoldenSet, Trial
from goldens.serialization import clean_reason, to_json
from goldens.set_actions import lock_set, sync_known_answers
from sluiceway.accounts.access import Actor, Permission
from sluiceway.accounts.change_log import log_change
from sluiceway.accounts.models import Project
from sluiceway.common.errors import InputError
from traces.erasure import Erasure, RetainedCopy, delete_traces
from traces.models import Trace, TraceOrigin


def handle_erasure(erasure: Erasure) -> list[RetainedCopy]:
    """Delete the subject's candidates and trial text, and return the cases that retain its data.

    Do nothing when traces merely expire, because verdicts and cases outlive them.
    """
    if erasure.expired:
        return []
    subject_filter = Q(project=erasure.project_id) & (
        Q(trace_id__in=erasure.trace_ids)
        | Q(session_id__in=erasure.session_ids)
        | Q(user_id__in=erasure.user_ids)
    )
    Candidate.objects.filter(subject_filter).delete()
    _clear_trial_text(
        Trial.objects.filter(run__project=erasure.project_id, trace_id__in=erasure.trace_ids)
    )
    origins = CaseOrigin.objects.filter(subject_filter)
    origins.update(erased=True)
    affected_cases = set(origins.values_list("golden_set__name", "case_id"))
    # An imported case has no source trace, but its tool results may contain the subject's id.
    texts = CaseText.objects.filter(golden_set__project=erasure.project_id)
    for value in (*erasure.session_ids, *erasure.user_ids):
        matching_texts = texts.filter(body__contains=to_json(value))
        affected_cases.update(matching_texts.values_list("golden_set__name", "case_id"))
    project = Project.objects.get(pk=erasure.project_id)
    return [
        RetainedCopy(f"Golden case {case_id} in {name}", build_case_path(project, name, case_id))
        for name, case_id in sorted(affected_cases)
    ]


def _clear_trial_text(trials: QuerySet[Trial]) -> None:
    trials.update(answer="", detail="", notes={})


def query_pending_redactions(actor: Actor) -> QuerySet[CaseOrigin]:
    origins = actor.rows(CaseOrigin).filter(erased=True).select_related("golden_set")
    return origins.order_by("golden_set", "case_id").distinct("golden_set", "case_id")


def redact_case(actor: Actor, golden_set: GoldenSet, case_id: str, reason: str) -> None:
    """Clear the text of every revision of a case, and delete its gate traces.

    The digests are retained, so that published versions still verify.
    """
    actor.require(Permission.ADMIN)
    if not (reason := clean_reason(reason)):
        raise InputError(
            "A reason is required for the change log. Do not include the data being redacted."
        )
    texts = golden_set.texts.filter(case_id=case_id)
    trials = Trial.objects.filter(run__standard__version__golden_set=golden_set, case_id=case_id)
    with transaction.atomic():
        lock_set(golden_set)
        if not texts.update(body="", outline={}, terms=[]):
            raise Http404(f"The golden set {golden_set} has no case {case_id!r:.200}.")
        golden_set.draft.filter(case_id=case_id).delete()
        golden_set.origins.filter(case_id=case_id).delete()
        _clear_trial_text(trials)
        sync_known_answers(golden_set)
        log_change(actor, "redacted a golden case", golden_set, case=case_id, reason=reason)
    # The erasure also lists the trace ids, because audit items outlive expired traces.
    project_traces = Trace.all_objects.filter(project=actor.project)
    production_traces = project_traces.filter(
        origin=TraceOrigin.PRODUCTION, trace_id=OuterRef("trace_id")
    )
    gate_trials = trials.filter(~Exists(production_traces)).exclude(trace_id="")
    trace_ids = list(gate_trials.values_list("trace_id", flat=True))
    erasure = Erasure(actor.project.pk, expired=False, trace_ids=trace_ids)
    delete_traces(erasure, project_traces.filter(trace_id__in=trace_ids))
