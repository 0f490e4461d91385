"""Traces with a known true label and a known verdict, scored by the real pipeline."""

import re
from datetime import timedelta
from itertools import count

from django.utils import timezone

from evals.audit.item_sampling import sample_pending_verdicts
from evals.audit.labelling import LabelSubmission, label_items
from evals.audit.models import Audit, Item, LabelSource
from evals.audit.plans import set_plan
from evals.core.types import Metric
from evals.scoring.models import Evaluator
from sluiceway.accounts.access import Actor
from tests.builders import build_trace_request, store_traces
from tests.judging import drain_scoring_queue, revise_named_evaluator
from tests.scripted_model import build_verdicts_response


def build_keyword_judge_response(request):
    """Mark statements that contain "doubted" as unsupported; with "Be strict", those with "bad"."""
    strict = "Be strict" in request.instructions
    rejected_keyword = "bad" if strict else "doubted"
    statements = map(str, request.judge_input["statements"])
    return build_verdicts_response(
        *("unsupported" if rejected_keyword in text else "supported" for text in statements)
    )


class AuditScenario:
    """A project that judges only faithfulness, with a scripted judge.

    Experts fail an answer that contains "bad"; the judge fails one that contains "doubted".
    """

    def __init__(self, project, model):
        self.project, self.model = project, model
        self.operator = Actor.for_operator(project)
        self._trace_numbers = count(1)
        for metric in Metric:
            revise_named_evaluator(project, metric, enabled=metric is Metric.FAITHFULNESS)
        self.version = revise_named_evaluator(
            project, "faithfulness", judge=model.create_judge(project)
        )
        self.set_audit_plan(rate=1)

    def set_audit_plan(self, evaluator=None, **values):
        stored_evaluator = evaluator and Evaluator.objects.get(project=self.project, name=evaluator)
        set_plan(self.operator, stored_evaluator, **{"overlap": 0} | values)

    def send_traces(
        self,
        correct_passes=0,
        false_passes=0,
        false_failures=0,
        correct_failures=0,
        days_ago=0,
        **options,
    ):
        kinds = ["good believed"] * correct_passes + ["bad believed"] * false_passes
        kinds += ["good doubted"] * false_failures + ["bad doubted"] * correct_failures
        return self.send_answers([f"The parcel is {kind}." for kind in kinds], days_ago, **options)

    def send_answers(self, answers, days_ago=0, **options):
        start_time = timezone.now() - timedelta(days=days_ago, seconds=30)
        requests = [
            build_trace_request(
                answer=answer,
                at=start_time,
                trace_id=f"{next(self._trace_numbers):032x}",
                **options,
            )
            for answer in answers
        ]
        traces = store_traces(self.project, requests)
        self.process_pending_work()
        return traces

    def process_pending_work(self):
        drain_scoring_queue()
        while sample_pending_verdicts(self.project.pk):
            pass

    @property
    def audit(self):
        return Audit.objects.get(version=self.version)

    @property
    def items(self):
        return Item.objects.filter(audit__version=self.version).order_by("pk")

    def submit_true_labels(self, items=None, actor=None):
        items = self.items.filter(state="open") if items is None else items
        submissions = [
            LabelSubmission(item.pk, get_true_label(item.material["answer"])) for item in items
        ]
        return label_items(actor or self.operator, submissions, source=LabelSource.API)


def get_true_label(answer):
    return "fail" if re.search(r"\bbad\b", answer) else "pass"
