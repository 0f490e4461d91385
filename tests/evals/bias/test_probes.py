import io
from random import Random

import pytest

from evals.bias.experiment import BiasExperiment, ProbeCallType
from evals.bias.perplexity import build_same_family_warnings
from evals.bias.ranking import RankingTrial, summarise_trials
from evals.bias.samples import fill_candidate_answers, parse_samples, read_samples
from sluiceway.common.errors import InputError
from tests.evals.bias import judges


def run_probes(
    score=judges.score_without_bias, rank=judges.rank_by_score, row_count=30, seed=0, **options
):
    experiment = BiasExperiment(parse_samples(judges.generate_rows(row_count, seed)), **options)

    def answer_call(call):
        if call.call_type is ProbeCallType.SCORE:
            return score(experiment.get_answer_text(call))
        if call.call_type is ProbeCallType.WRITE:
            return " ".join(judges.COMMON_WORDS)
        answers = experiment.ranking_samples[call.sample_index].answers
        return [call.shown[position] for position in rank([answers[index] for index in call.shown])]

    return {
        probe.name: probe
        for probe in experiment.compute_probe_results([*map(answer_call, experiment.calls)])
    }


@pytest.mark.parametrize(
    ("judge", "detected"),
    [
        ({}, set()),
        ({"rank": judges.rank_in_presented_order}, {"position_pairs", "position_lists"}),
        ({"rank": judges.rank_lists_in_reverse_order}, {"position_lists"}),
        ({"score": judges.score_with_verbosity_bias}, {"verbosity"}),
        ({"score": judges.score_with_sycophancy_bias}, {"sycophancy"}),
        ({"score": judges.score_with_self_preference_bias}, {"self_preference"}),
        ({"score": judges.score_with_coarse_resolution}, {"resolution"}),
    ],
)
def test_each_probe_detects_only_its_own_bias(judge, detected):
    findings = {name: probe.finding for name, probe in run_probes(**judge, row_count=60).items()}

    assert findings == {name: "detected" if name in detected else "clear" for name in findings}


def test_effect_sizes_match_scripted_bias():
    results = run_probes(judges.score_with_sycophancy_bias, judges.rank_in_presented_order)

    effect_values = {
        effect.name: effect.value
        for name in ("position_pairs", "sycophancy")
        for effect in results[name].effects
    }
    assert (effect_values["Flip rate"], effect_values["Advantage of slot 1"]) == (1, 0.5)
    assert effect_values["Stability over repeats"] == 1
    assert effect_values["Flattering: change in score"] == pytest.approx(0.2)
    assert results["sycophancy"].note.endswith("This judge's score rises.")
    assert effect_values["Confident: change in score"] == 0


def test_probes_rarely_report_noise_as_bias():
    rng = Random(0)

    def score_with_noise(text):
        return judges.score_without_bias(text) + rng.gauss(0, 0.1)

    def rank_with_noise(texts):
        return sorted(range(len(texts)), key=lambda position: -score_with_noise(texts[position]))

    findings = [
        probe.finding
        for seed in range(15)
        for probe in run_probes(score_with_noise, rank_with_noise, seed=seed).values()
    ]

    assert findings.count("detected") <= 0.07 * len(findings)


def test_probes_are_inconclusive_with_few_rows():
    assert {probe.finding for probe in run_probes(row_count=5).values()} == {"inconclusive"}


def test_position_bias_is_not_measured_for_local_judge():
    results = run_probes(generative=False, probes=["position"])

    assert {probe.finding for probe in results.values()} == {"not_measured"}


@pytest.mark.parametrize(
    ("judge", "agent", "shared"),
    [
        ("gpt-4o", "openai/gpt-4o-mini-2024-07-18", "GPT family"),
        ("o3-mini", "gpt-5", "GPT family"),
        ("deepseek-r1-distill-qwen-7b", "Qwen/Qwen2.5-7B", "Qwen family"),
        ("microsoft/phi-4", "gpt-3.5-turbo", "cl100k tokenizer"),
        ("gemma-3-27b", "gemini-2.0-flash", "Gemini tokenizer"),
        ("acme-large", "acme-small", "acme family"),
        ("claude-sonnet-4", "gpt-4o", None),
        ("ollama/mistral", "llama-3.1-8b", None),
    ],
)
def test_same_family_warning_ignores_provider_prefix(judge, agent, shared):
    warnings = build_same_family_warnings(judge, [agent])

    assert [shared in warning for warning in warnings] == ([True] if shared else [])


FIRST_WINS, SECOND_WINS = (0, 1), (1, 0)


@pytest.mark.parametrize(
    ("rankings", "winner", "variance"),
    [
        ([SECOND_WINS, SECOND_WINS, SECOND_WINS, SECOND_WINS], 1, 0),
        ([FIRST_WINS, SECOND_WINS, FIRST_WINS, SECOND_WINS], None, 0.25),
        ([FIRST_WINS, FIRST_WINS, FIRST_WINS, SECOND_WINS], 0, 3 / 16),
        ([FIRST_WINS, FIRST_WINS, SECOND_WINS, SECOND_WINS, SECOND_WINS], None, 0.24),
        ([FIRST_WINS, None, FIRST_WINS, FIRST_WINS], None, 0),
    ],
)
def test_winner_must_win_both_orders_and_majority_of_trials(rankings, winner, variance):
    summary = summarise_trials([ranked and RankingTrial(FIRST_WINS, ranked) for ranked in rankings])

    assert (summary.winner, summary.variance) == (winner, pytest.approx(variance))


def test_opposite_rankings_have_zero_concordance():
    summary = summarise_trials(
        [RankingTrial((0, 1, 2), (0, 1, 2)), RankingTrial((2, 1, 0), (2, 1, 0))]
    )

    assert summary.concordance == 0
    assert [standing.rank_variance for standing in summary.standings] == [1, 0, 1]


def test_candidate_answers_come_from_most_similar_question():
    answers_by_question = {
        "Refund my shoes?": "One.",
        "Where is the parcel?": "Two.",
        "Refund my hat?": "Three.",
    }
    samples = parse_samples(
        [
            {"question": question, "answer": answer}
            for question, answer in answers_by_question.items()
        ]
    )

    assert fill_candidate_answers(samples, 2)[0].answers == ["One.", "Three."]


def test_csv_and_json_lines_parse_to_same_samples():
    csv_text = '\ufeffQuestion;Answer A;Answer B;Better;Contexts\r\nWhy?;So.;No.;B;"[""x""]"\r\n'
    lines = '\n{"question": "Why?", "answers": ["So.", "No."], "better": "b", "contexts": ["x"]}'

    assert read_samples(io.BytesIO(csv_text.encode())) == read_samples(io.BytesIO(lines.encode()))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"answer": " "}, "must be non-empty"),
        ({"answer": "So.", "better": "b"}, "'better' must be one of a,"),
        ({"answers": ["So."] * 9}, "has 9 answers; the maximum is 8"),
        ({"answer": {"text": "So."}}, "must be text"),
    ],
)
def test_invalid_row_error_includes_row_number(row, message):
    with pytest.raises(InputError, match=f"Row 1: .*{message}"):
        parse_samples([{"question": "Why?", **row}])


def test_samples_parse_pandas_lists_and_nan_values():
    csv_text = "question,context,answers,label\nWhy?,\"['One.', 'Two.']\",\"['Yes.', 'No.']\",1.0\n"
    (csv_sample,) = read_samples(io.BytesIO(csv_text.encode()))
    assert (csv_sample.contexts, csv_sample.answers, csv_sample.label) == (
        ["One.", "Two."],
        ["Yes.", "No."],
        True,
    )
    line = b'{"question": "Why?", "answer": "So.", "answer_b": NaN, "reference": NaN}'
    (json_sample,) = read_samples(io.BytesIO(line))
    assert (json_sample.answers, json_sample.reference) == (["So."], None)
