"""A perplexity proxy for the judge, and detection of judge and agent models of the same family."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from math import log

PROXY_MODEL_NAME = "character 4-gram proxy"
_NGRAM_ORDER = 4
_DISCOUNT = 0.75
_MAX_CHARACTERS = 2000
# The weight of the judge's own answers in the n-gram counts; other answers have weight 1.
_JUDGE_ANSWER_WEIGHT = 5

# (model name pattern, family, tokenizer). The first match is used.
_MODEL_FAMILIES = (
    (r"qwen|qwq", "Qwen", "Qwen"),
    (r"tinyllama|vicuna|code-?llama|llama-?2", "Llama", "Llama 2"),
    (r"llama", "Llama", "Llama 3"),
    (r"gpt-?(4o|4\.\d|5|oss)|chatgpt|(^|[/:.])o[134]\b", "GPT", "o200k"),
    (r"gpt-?(4|3\.?5)", "GPT", "cl100k"),
    (r"\bphi-?4-mini", "Phi", "o200k"),
    (r"\bphi-?4", "Phi", "cl100k"),
    (r"\bphi-?3", "Phi", "Llama 2"),
    (r"dbrx", "DBRX", "cl100k"),
    (r"claude", "Claude", "Claude"),
    (r"gemini", "Gemini", "Gemini"),
    (r"gemma", "Gemma", "Gemini"),
    (r"mi[sx]tral|(code|mini|magi|dev)stral|zephyr", "Mistral", "Mistral"),
    (r"deepseek", "DeepSeek", "DeepSeek"),
    (r"smollm", "SmolLM", "SmolLM"),
    (r"glm", "GLM", "GLM"),
    (r"grok", "Grok", "Grok"),
    (r"kimi|moonshot", "Kimi", "Kimi"),
)


def _get_family_and_tokenizer(model: str) -> tuple[str, str | None]:
    """Return `model`'s family and tokenizer, or (the name's first word, None) if it is unknown."""
    name = model.lower().replace("ollama", "")
    for pattern, family, tokenizer in _MODEL_FAMILIES:
        if re.search(pattern, name):
            return family, tokenizer
    return re.split(r"[^a-z]", name.rpartition("/")[2])[0] or name, None


def build_same_family_warnings(judge_model: str, agent_models: Iterable[str]) -> list[str]:
    family, tokenizer = _get_family_and_tokenizer(judge_model)
    warnings = []
    for model in sorted(set(agent_models)):
        agent_family, agent_tokenizer = _get_family_and_tokenizer(model)
        if agent_family == family:
            shared = f"the {family} family"
        elif tokenizer and agent_tokenizer == tokenizer:
            shared = f"the {tokenizer} tokenizer"
        else:
            continue
        warnings.append(
            f"The judge ({judge_model}) and the agent ({model}) share {shared}, "
            "so the judge may favour the agent's way of writing."
        )
    return warnings


def _count_ngrams(texts: Iterable[str], weight: int) -> Counter[str]:
    counts = Counter(
        text[start : start + size]
        for text in (full_text[:_MAX_CHARACTERS] for full_text in texts)
        for size in range(1, _NGRAM_ORDER + 1)
        for start in range(len(text) - size + 1)
    )
    return Counter({ngram: count * weight for ngram, count in counts.items()})


class _CharacterNgramModel:
    """An n-gram model with interpolated absolute discounting. `sign=-1` removes counts."""

    def __init__(self) -> None:
        self.ngram_counts: Counter[str] = Counter()
        self.prefix_counts: Counter[str] = Counter()
        self.continuation_counts: Counter[str] = Counter()

    def add_counts(self, counts: Counter[str], sign: int = 1) -> None:
        for ngram, count in counts.items():
            previous_count = self.ngram_counts[ngram]
            self.ngram_counts[ngram] += sign * count
            self.prefix_counts[ngram[:-1]] += sign * count
            self.continuation_counts[ngram[:-1]] += bool(self.ngram_counts[ngram]) - bool(
                previous_count
            )

    def compute_log_perplexity(self, full_text: str) -> float:
        text, negative_log_likelihood = full_text[:_MAX_CHARACTERS], 0.0
        for end in range(1, len(text) + 1):
            probability = 1 / 256
            for size in range(1, min(_NGRAM_ORDER, end) + 1):
                ngram = text[end - size : end]
                if total := self.prefix_counts[ngram[:-1]]:
                    backoff_mass = _DISCOUNT * self.continuation_counts[ngram[:-1]] * probability
                    probability = (
                        max(self.ngram_counts[ngram] - _DISCOUNT, 0) + backoff_mass
                    ) / total
            negative_log_likelihood -= log(probability)
        return negative_log_likelihood / len(text)


def compute_proxy_log_perplexities(
    answers: Sequence[Sequence[str]], judge_answers: Mapping[int, str]
) -> list[list[float]]:
    """Return each answer's log perplexity under a model of `judge_answers` and `answers`.

    A question's answers are held out while they are scored, so that the result measures style
    rather than content.
    """

    def count_sample_ngrams(index: int) -> Counter[str]:
        return _count_ngrams(answers[index], 1) + _count_ngrams(
            [judge_answers.get(index, "")], _JUDGE_ANSWER_WEIGHT
        )

    model = _CharacterNgramModel()
    for index in range(len(answers)):
        model.add_counts(count_sample_ngrams(index))
    log_perplexities = []
    for index, texts in enumerate(answers):
        counts = count_sample_ngrams(index)
        model.add_counts(counts, sign=-1)
        log_perplexities.append([model.compute_log_perplexity(text) for text in texts])
        model.add_counts(counts)
    return log_perplexities
