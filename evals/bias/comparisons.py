"""Rank candidate answers with a judge. A person reviews results that depend on answer order."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import batched
from random import Random
from statistics import fmean
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from evals.bias import prompts
from evals.bias.models import Comparison, LabRun, Matchup
from evals.bias.perplexity import build_same_family_warnings
from evals.bias.probes import BiasStatus
from evals.bias.ranking import RankingTrial, generate_comparison_orders, summarise_trials
from evals.bias.samples import BiasSample
from evals.core.statistics import WeightedRate
from evals.judges.remote.client import ChatRequest
from evals.scoring.actions.judge_runs import JudgeCallResult
from evals.scoring.models import Judge, JudgeRunState
from sluiceway.accounts.access import Actor, Permission
from sluiceway.common.errors import Conflict, InputError

MAX_QUESTIONS = 1000
DEFAULT_SHUFFLES, MAX_SHUFFLES = 6, 30
MAX_CRITERION_LENGTH = 4000
USAGE_PURPOSE = "comparisons"


@transaction.atomic
def plan_comparison(
    actor: Actor,
    judge: Judge,
    specimens: Sequence[BiasSample],
    *,
    source: str = "a file",
    criterion: str = "",
    shuffles: int = DEFAULT_SHUFFLES,
    seed: int = 0,
) -> Comparison:
    """Save a planned comparison with its estimated cost. No judge call is made until it starts."""
    actor.require(Permission.ADMIN)
    if not judge.is_remote:
        raise InputError(f"A comparison requires a remote judge; {judge} cannot rank answers.")
    if len(specimens) > MAX_QUESTIONS:
        raise InputError(
            f"The comparison has {len(specimens):,} questions; the maximum is {MAX_QUESTIONS:,}."
        )
    if single_answer_sample := next(
        (sample for sample in specimens if len(sample.answers) < 2), None
    ):
        raise InputError(
            f"{single_answer_sample.name} has one answer; a comparison requires at least two. "
            "Add `answer_b`, or a list named `answers`."
        )
    comparison = Comparison.objects.create(
        project=actor.project,
        state=JudgeRunState.PLANNED,
        author=actor.label,
        judge=judge,
        source=source[:200],
        criterion=criterion or prompts.DEFAULT_CRITERION,
        shuffles=shuffles,
        seed=seed,
        total=len(specimens) * (2 + shuffles),
        warnings=_build_warnings(judge, specimens),
    )
    Matchup.objects.bulk_create(
        Matchup(project=actor.project, comparison=comparison, specimen=asdict(sample))
        for sample in specimens
    )
    # The cost of a question does not depend on the order of its answers.
    cost_per_order = prompts.estimate_requests_cost(
        judge,
        [
            prompts.build_ranking_request(sample, range(len(sample.answers)), comparison.criterion)
            for sample in specimens
        ],
    )
    comparison.estimated_cost_usd = cost_per_order and cost_per_order * (2 + shuffles)
    comparison.save(update_fields=["estimated_cost_usd"])
    return comparison


def _build_warnings(judge: Judge, samples: Sequence[BiasSample]) -> list[str]:
    position_runs = LabRun.objects.filter(
        judge=judge, state=JudgeRunState.DONE, probes__contains=["position"]
    )
    latest_result = position_runs.order_by("-pk").values_list("result", flat=True).first()
    lab_result = latest_result or {"probes": []}
    cleared_probes = {
        probe["name"] for probe in lab_result["probes"] if probe["finding"] == BiasStatus.CLEAR
    }
    answer_counts = {len(sample.answers) for sample in samples}
    warnings = build_same_family_warnings(
        judge.model, (model for sample in samples for model in sample.models)
    )
    if 2 in answer_counts and "position_pairs" not in cleared_probes:
        warnings.append("No bias test has shown that this judge is free of position bias in pairs.")
    if answer_counts - {2} and "position_lists" not in cleared_probes:
        warnings.append(
            "No bias test has shown that this judge is free of position bias in lists. A "
            "result for pairs does not apply to rankings."
        )
    return warnings


class ComparisonExecutor:
    def __init__(self, comparison: Comparison) -> None:
        self.comparison = comparison
        self.matchups = list(comparison.matchups.order_by("pk"))
        self.samples = [BiasSample(**matchup.specimen) for matchup in self.matchups]
        rng = Random(comparison.seed)
        self.calls = [
            (sample, order)
            for sample in self.samples
            for order in generate_comparison_orders(len(sample.answers), comparison.shuffles, rng)
        ]

    def execute_calls(self, start: int, stop: int) -> list[JudgeCallResult]:
        criterion = self.comparison.criterion
        requests: list[ChatRequest] = [
            prompts.build_ranking_request(*call, criterion) for call in self.calls[start:stop]
        ]
        return prompts.send_uncached_requests(self.comparison.judge, requests, USAGE_PURPOSE)

    def build_result(self, replies: Sequence[Any]) -> dict[str, Any]:
        trials = [
            ranking and RankingTrial(order, ranking)
            for (_, order), ranking in zip(self.calls, replies, strict=True)
        ]
        trials_per_sample = 2 + self.comparison.shuffles
        summaries = [
            summarise_trials(batch) for batch in batched(trials, trials_per_sample, strict=True)
        ]
        for matchup, summary in zip(self.matchups, summaries, strict=True):
            matchup.summary, matchup.tie = asdict(summary), summary.winner is None
        Matchup.objects.bulk_update(self.matchups, ["summary", "tie"], batch_size=200)
        variances = [summary.variance for summary in summaries if summary.variance is not None]
        matches = [
            summary.winner == sample.better
            for summary, sample in zip(summaries, self.samples, strict=True)
            if summary.winner is not None and sample.better is not None
        ]
        agreement = WeightedRate.from_counts(sum(matches), len(matches)).estimate
        max_answer_count = max(len(sample.answers) for sample in self.samples)
        return {
            "questions": len(summaries),
            "wins": [
                sum(summary.winner == answer_index for summary in summaries)
                for answer_index in range(max_answer_count)
            ],
            "ties": sum(matchup.tie for matchup in self.matchups),
            "mean_variance": fmean(variances) if variances else None,
            "agreement_with_people": agreement and asdict(agreement) | {"count": len(matches)},
        }


def get_unreviewed_ties(actor: Actor) -> QuerySet[Matchup]:
    return actor.rows(Matchup).filter(tie=True, reviewer="").order_by("pk")


def decide_tie(actor: Actor, matchup: Matchup, choice: int | None) -> None:
    """Record a review of a tied `matchup`. The `tie` field is left set.

    `choice` is the index of the best answer, or None if the answers are equal.
    """
    actor.require(Permission.REVIEW)
    answer_count = len(matchup.specimen["answers"])
    if choice is not None and choice not in range(answer_count):
        raise InputError(f"`choice` must be from 0 to {answer_count - 1}; got {choice}.")
    reviewable = actor.rows(Matchup).filter(pk=matchup.pk, tie=True, reviewer__in=["", actor.label])
    if not reviewable.update(reviewer=actor.label, choice=choice):
        raise Conflict(f"Matchup {matchup.pk} is not a tie, or another reviewer has decided it.")
    matchup.reviewer, matchup.choice = actor.label, choice


def delete_run(actor: Actor, run: LabRun | Comparison) -> None:
    """Delete `run` and its stored text, which also stops it if it is running."""
    actor.require(Permission.ADMIN)
    run.delete()
