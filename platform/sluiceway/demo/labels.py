"""Audit labels derived from the injected faults, stored with `Source.DEMO`."""

import random
from collections.abc import Mapping

from evals.audit.labelling import FAILURE_DIAGNOSES, LabelSubmission, label_items
from evals.audit.models import Item, ItemState, LabelSource
from evals.core.types import Metric
from sluiceway.accounts.access import Actor
from sluiceway.demo.faults import Fault

UNLABELLED_FRACTION = 0.1


def label_items_from_faults(actor: Actor, faults: Mapping[str, Fault]) -> None:
    answers = []
    open_items = Item.objects.select_evaluator().filter(project=actor.project, state=ItemState.OPEN)
    for item in open_items.filter(trace_hex__in=faults):
        evaluator = item.audit.evaluator_name
        is_skipped = random.Random(f"{evaluator} {item.trace_hex}").random() < UNLABELLED_FRACTION
        if not is_skipped and (label := get_true_label(evaluator, faults[item.trace_hex])):
            answers.append(
                LabelSubmission(item.pk, label, "Derived from the demo's injected fault.")
            )
    if answers:
        label_items(actor, answers, source=LabelSource.DEMO)


def get_true_label(evaluator: str, fault: Fault) -> str | None:
    """Return the ground-truth label for `fault`, or None if `evaluator` was added by a user."""
    if evaluator in list(Metric):
        return "pass" if getattr(fault.value, evaluator) else "fail"
    if evaluator != "overall":
        return None
    if not fault.is_failure:
        return "pass"
    return fault.diagnosis if fault.diagnosis in FAILURE_DIAGNOSES else "fail"
