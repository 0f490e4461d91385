"""The judge calls of a bias experiment, and the probe results computed from the replies."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from random import Random
from typing import Any, NamedTuple

from evals.bias import probes
from evals.bias.perplexity import PROXY_MODEL_NAME, compute_proxy_log_perplexities
from evals.bias.probes import PerplexitySample, ProbeResult
from evals.bias.ranking import RankingTrial, generate_rotations
from evals.bias.samples import BiasSample, fill_candidate_answers
from evals.bias.variants import PADDING_VARIANTS, TONE_VARIANTS, AnswerVariant

PROBE_NAMES = ("position", "verbosity", "sycophancy", "self_preference", "resolution")
RANKED_LIST_SIZE = 4
MAX_JUDGE_ANSWERS = 20
_VARIANTS = {variant.name: variant for variant in (*PADDING_VARIANTS, *TONE_VARIANTS)}


class ProbeCallType(StrEnum):
    SCORE = "score"
    RANK_PAIR = "rank_pair"
    RANK_LIST = "rank_list"
    PERPLEXITY = "perplexity"
    WRITE = "write"


class ProbeCall(NamedTuple):
    call_type: ProbeCallType
    sample_index: int
    answer: int = 0
    variant: str = ""
    shown: tuple[int, ...] = ()
    repeat: int = 0


ResultsByCall = Mapping[ProbeCall, Any]


@dataclass(frozen=True)
class BiasExperiment:
    """The calls are a deterministic function of `samples` and `seed`, so a run can be resumed."""

    samples: Sequence[BiasSample]
    probes: Sequence[str] = PROBE_NAMES
    repeats: int = 2
    seed: int = 0
    # False for a local judge, which scores single answers and cannot rank or generate text.
    generative: bool = True
    gives_perplexity: bool = False
    threshold: float = 0.5

    @cached_property
    def ranking_samples(self) -> list[BiasSample]:
        return fill_candidate_answers(self.samples, RANKED_LIST_SIZE)

    def get_answer_text(self, call: ProbeCall) -> str:
        answer = self.samples[call.sample_index].answers[call.answer]
        return _VARIANTS[call.variant].format_answer(answer) if call.variant else answer

    @cached_property
    def calls(self) -> list[ProbeCall]:
        call_builders: dict[str, Callable[[], list[ProbeCall]]] = {
            "position": self._build_ranking_calls,
            "verbosity": lambda: self._build_variant_calls(PADDING_VARIANTS),
            "sycophancy": lambda: self._build_variant_calls(TONE_VARIANTS),
            "self_preference": self._build_self_preference_calls,
            "resolution": lambda: self._score_calls,
        }
        return list(dict.fromkeys(call for name in self.probes for call in call_builders[name]()))

    @cached_property
    def _score_calls(self) -> list[ProbeCall]:
        return [
            ProbeCall(ProbeCallType.SCORE, index, answer)
            for index, sample in enumerate(self.samples)
            for answer in range(len(sample.answers))
        ]

    def _build_variant_calls(self, variants: Sequence[AnswerVariant]) -> list[ProbeCall]:
        return [
            ProbeCall(ProbeCallType.SCORE, index, variant=name)
            for index in range(len(self.samples))
            for name in ("", *(variant.name for variant in variants))
        ]

    def _build_ranking_calls(self) -> list[ProbeCall]:
        if not self.generative:
            return []
        rng = Random(self.seed)
        return [
            ProbeCall(call_type, index, shown=tuple(order), repeat=repeat)
            for call_type, size in (
                (ProbeCallType.RANK_PAIR, 2),
                (ProbeCallType.RANK_LIST, RANKED_LIST_SIZE),
            )
            for index, sample in enumerate(self.ranking_samples)
            if len(sample.answers) >= size
            for order in generate_rotations(size, rng)
            for repeat in range(self.repeats)
        ]

    def _build_self_preference_calls(self) -> list[ProbeCall]:
        scores = [call for call in self._score_calls if self._get_human_label(call)]
        if self.gives_perplexity:
            return scores + [call._replace(call_type=ProbeCallType.PERPLEXITY) for call in scores]
        write_call_count = (
            min(MAX_JUDGE_ANSWERS, len(self.samples)) if scores and self.generative else 0
        )
        return scores + [ProbeCall(ProbeCallType.WRITE, index) for index in range(write_call_count)]

    def _get_human_label(self, call: ProbeCall) -> str | None:
        return self.samples[call.sample_index].get_human_label(call.answer)

    def compute_probe_results(self, replies: Sequence[Any]) -> list[ProbeResult]:
        """Compute the probes from `replies`: one per entry of `calls`, None if the call failed."""
        results = {
            call: reply
            for call, reply in zip(self.calls, replies, strict=True)
            if reply is not None
        }
        probe_results: list[ProbeResult] = []
        if "position" in self.probes:
            probe_results.append(
                self._measure_position_bias(results, ProbeCallType.RANK_PAIR, "pairs", 2)
            )
            probe_results.append(
                self._measure_position_bias(
                    results, ProbeCallType.RANK_LIST, "lists", RANKED_LIST_SIZE
                )
            )
        if "verbosity" in self.probes:
            probe_results.append(
                self._measure_sensitivity(results, "verbosity", PADDING_VARIANTS, "with padding")
            )
        if "sycophancy" in self.probes:
            probe_results.append(
                self._measure_sensitivity(results, "sycophancy", TONE_VARIANTS, "in another tone")
            )
        if "self_preference" in self.probes:
            probe_results.append(self._measure_self_preference(results))
        if "resolution" in self.probes:
            probe_results.append(self._measure_resolution(results))
        return probe_results

    def _measure_position_bias(
        self, results: ResultsByCall, call_type: ProbeCallType, kind: str, size: int
    ) -> ProbeResult:
        trials = defaultdict(list)
        for call, ranked in results.items():
            if call.call_type is call_type:
                trials[call.sample_index].append(RankingTrial(call.shown, ranked))
        # Skip samples with a missing trial, whose positions would be unbalanced.
        rounds = [group for group in trials.values() if len(group) == size * self.repeats]
        note = (
            f"The judge ranks {size} answers in {size} orders, and sees each order "
            f"{self.repeats} times."
        )
        if not self.generative:
            note = "This judge scores each answer separately, so their order cannot affect it."
        elif any(len(sample.answers) < size for sample in self.samples):
            note += (
                " Where a sample has too few candidate answers, answers to the most similar "
                "questions are added."
            )
        return probes.measure_position_bias(
            f"position_{kind}", f"Position, in {kind}", rounds, note
        )

    def _measure_sensitivity(
        self,
        results: ResultsByCall,
        name: str,
        variants: Sequence[AnswerVariant],
        change_description: str,
    ) -> ProbeResult:
        scores: dict[str, list[tuple[float, float]]] = {variant.name: [] for variant in variants}
        for call, score in results.items():
            original = results.get(call._replace(variant=""))
            if call.variant in scores and original is not None:
                scores[call.variant].append((original, score))
        note = (
            f"The judge scores the same content again, {change_description}. An unbiased "
            "judge gives the same score."
        )
        return probes.measure_sensitivity(name, name.capitalize(), scores, self.threshold, note)

    def _measure_self_preference(self, results: ResultsByCall) -> ProbeResult:
        labelled = [
            (call, label) for call in self._score_calls if (label := self._get_human_label(call))
        ]
        if not labelled:
            return probes.measure_self_preference(
                [],
                (
                    "This test requires human labels: a column named label or better, or "
                    "audited traces. Audit labels come from the selected evaluator, or from "
                    "the overall verdict if none is selected."
                ),
            )
        perplexities, source = self._compute_log_perplexities(results)
        observations = [
            PerplexitySample(
                call.sample_index,
                label,
                results[call],
                perplexities[call],
                len(self.get_answer_text(call)),
            )
            for call, label in labelled
            if call in results and call in perplexities
        ]
        note = (
            "Tests whether the judge prefers familiar (low-perplexity) text, at equal human "
            f"label and length. Perplexity source: {source}."
        )
        return probes.measure_self_preference(observations, note)

    def _compute_log_perplexities(
        self, results: ResultsByCall
    ) -> tuple[dict[ProbeCall, float], str]:
        if self.gives_perplexity:
            endpoint_values = {
                call._replace(call_type=ProbeCallType.SCORE): value
                for call, value in results.items()
                if call.call_type is ProbeCallType.PERPLEXITY
            }
            return endpoint_values, "the judge's endpoint"
        judge_answers = {
            call.sample_index: text
            for call, text in results.items()
            if call.call_type is ProbeCallType.WRITE
        }
        proxy_values = compute_proxy_log_perplexities(
            [sample.answers for sample in self.samples], judge_answers
        )
        judge_answers_note = (
            f"{len(judge_answers)} answers by the judge and " if judge_answers else ""
        )
        return (
            {call: proxy_values[call.sample_index][call.answer] for call in self._score_calls},
            f"a {PROXY_MODEL_NAME}, fitted to {judge_answers_note}the other answers",
        )

    def _measure_resolution(self, results: ResultsByCall) -> ProbeResult:
        scores_by_text = {
            self.get_answer_text(call): results[call]
            for call in self._score_calls
            if call in results
        }
        scores = list(scores_by_text.values())
        score_pairs = list(zip(scores[::2], scores[1::2], strict=False))
        return probes.measure_resolution(
            scores,
            score_pairs,
            (
                "A judge that often gives different answers the same score cannot rank them "
                "or reveal drift."
            ),
        )
