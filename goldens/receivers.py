"""Signal receivers and the erasure handler of the goldens app."""

from django.dispatch import receiver

from evals.triage.models import FailureMode, ModeState
from evals.triage.signals import mode_opened, modes_merged
from goldens.candidates import draft_candidates
from goldens.models import Candidate, CaseOrigin
from goldens.redaction import handle_erasure
from traces.erasure import register_erasure_handler

register_erasure_handler(handle_erasure)


@receiver(mode_opened)
def draft_candidate_for_opened_mode(mode: FailureMode, **_: object) -> None:
    if mode.state == ModeState.REGRESSED:
        Candidate.objects.filter(mode=mode, dismissed=True).delete()
    draft_candidates(pk=mode.pk)


@receiver(modes_merged)
def reassign_cases_of_merged_mode(source: FailureMode, target: FailureMode, **_: object) -> None:
    CaseOrigin.objects.filter(mode=source).update(mode=target)
    Candidate.objects.filter(mode=source).delete()
