"""Index every sentence of a context, and find the windows that are relevant to a claim."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from evals.core.types import TOOL_SOURCE, ContextPassage
from evals.text.entities import normalize_values
from evals.text.json_to_text import describe_record, parse_fields
from evals.text.tokenization import extract_terms, has_chinese, split_sentences

_MAX_SENTENCE_TOKENS = 120
_MAX_CANDIDATES = 24
_MAX_TITLE_CHARS = 60
_TOPIC_TERM_WEIGHT = 0.5


def estimate_tokens(text: str) -> int:
    """Estimate the number of tokens in `text` from its length."""
    return int(len(text) / (1.4 if has_chinese(text) else 4.4)) + 1


def split_long_sentence(sentence: str) -> Iterator[str]:
    """Yield `sentence`, in overlapping chunks if it exceeds `_MAX_SENTENCE_TOKENS`."""
    width = len(sentence) * _MAX_SENTENCE_TOKENS // estimate_tokens(sentence)
    overlap = width // 5
    for start in range(0, max(len(sentence) - overlap, 1), width - overlap):
        yield sentence[start : start + width]


@dataclass(frozen=True, slots=True, eq=False)
class Sentence:
    index: int
    text: str
    terms: frozenset[str]
    context: ContextPassage
    title: str
    is_record: bool


@dataclass(frozen=True, slots=True)
class ContextWindow:
    """Sentences joined into one model input, and the one that best matched the query."""

    text: str
    best_sentence: Sentence


class ContextIndex:
    """Contexts, split into sentences and indexed by their terms."""

    def __init__(self, contexts: Iterable[ContextPassage]) -> None:
        self.sentences: list[Sentence] = []
        for context in dict.fromkeys(contexts):
            self.sentences += _split_context(context, start=len(self.sentences))
        self.text = "\n".join(sentence.text for sentence in self.sentences)
        self._postings: dict[str, list[int]] = defaultdict(list)
        for index, sentence in enumerate(self.sentences):
            for term in sentence.terms:
                self._postings[term].append(index)
        self.terms = frozenset(self._postings)

    @cached_property
    def tables(self) -> list[set[Sentence]]:
        """The groups of two or more records that have the same field names."""
        by_fields = defaultdict(set)
        for sentence in self.sentences:
            if sentence.is_record:
                by_fields[tuple(parse_fields(sentence.text))].add(sentence)
        return [rows for fields, rows in by_fields.items() if fields and len(rows) > 1]

    def find_windows(
        self, query: str, token_budget: int, limit: int, topic: str = ""
    ) -> list[ContextWindow]:
        """Return up to `limit` distinct windows of about `token_budget` tokens, best match first.

        The terms of `topic` help to find the source of a paraphrase, which shares few with `query`.
        """
        weights = self._compute_term_weights(query, topic)
        ranked = self._rank_sentences(self._score_sentences(weights))
        results: list[ContextWindow] = []
        used_indexes: set[int] = set()
        for best_index in ranked:
            if best_index not in used_indexes and len(results) < limit:
                selected = self._select_sentences(best_index, ranked, weights, token_budget)
                used_indexes.update(selected)
                results.append(
                    ContextWindow(self._join_sentences(selected), self.sentences[best_index])
                )
        return results

    def build_wide_window(self, query: str, token_budget: int, topic: str) -> ContextWindow:
        """Return the best window, filled to `token_budget` with other relevant sentences."""
        weights = self._compute_term_weights(query, topic)
        scores = self._score_sentences(weights)
        ranked = self._rank_sentences(scores)
        selected = self._select_sentences(ranked[0], ranked, weights, token_budget)
        remaining_tokens = token_budget - sum(
            estimate_tokens(self.sentences[index].text) for index in selected
        )
        nearby_indexes = {
            i
            for best_index in ranked
            for i in range(best_index - 2, best_index + 3)
            if 0 <= i < len(self.sentences)
        }

        def compute_relevance(index: int) -> float:
            return scores[index] + max(scores[index - 1], scores[index + 1]) / 2

        for index in sorted(
            sorted(nearby_indexes.difference(selected)), key=compute_relevance, reverse=True
        ):
            if estimate_tokens(self.sentences[index].text) <= remaining_tokens:
                selected.append(index)
                remaining_tokens -= estimate_tokens(self.sentences[index].text)
        return ContextWindow(self._join_sentences(sorted(selected)), self.sentences[ranked[0]])

    def build_surrounding_window(self, best_sentence: Sentence, token_budget: int) -> ContextWindow:
        """Return the contiguous text around `best_sentence`, up to `token_budget` tokens."""
        selected = [best_sentence.index]
        remaining_tokens = token_budget - estimate_tokens(best_sentence.text)
        for distance in itertools.count(1):
            neighbors = [
                i
                for i in (best_sentence.index - distance, best_sentence.index + distance)
                if self._is_in_same_context(best_sentence, i)
            ]
            remaining_tokens -= sum(
                estimate_tokens(self.sentences[index].text) for index in neighbors
            )
            if not neighbors or remaining_tokens < 0:
                break
            selected += neighbors
        return ContextWindow(self._join_sentences(sorted(selected)), best_sentence)

    def _is_in_same_context(self, sentence: Sentence, index: int) -> bool:
        return (
            0 <= index < len(self.sentences) and self.sentences[index].context is sentence.context
        )

    def find_passages(self, query: str, token_budget: int, limit: int) -> list[ContextWindow]:
        """Return the `limit` contiguous passages that share the most terms with `query`."""
        runs: list[list[int]] = []
        remaining_tokens = 0
        for index, sentence in enumerate(self.sentences):
            if (
                estimate_tokens(sentence.text) > remaining_tokens
                or sentence.context is not self.sentences[index - 1].context
            ):
                runs.append([])
                remaining_tokens = token_budget
            runs[-1].append(index)
            remaining_tokens -= estimate_tokens(sentence.text)
        query_terms = set(extract_terms(query))
        runs.sort(
            key=lambda run: -len(set().union(*(query_terms & self.sentences[i].terms for i in run)))
        )
        return [
            ContextWindow(self._join_sentences(run), self.sentences[run[0]]) for run in runs[:limit]
        ]

    def _compute_term_weights(self, query: str, topic: str) -> dict[str, float]:
        multipliers = dict.fromkeys(extract_terms(topic), _TOPIC_TERM_WEIGHT) | dict.fromkeys(
            extract_terms(query), 1
        )
        return {
            term: multipliers[term] * math.log(1 + len(self.sentences) / len(self._postings[term]))
            for term in sorted(self.terms.intersection(multipliers))
        }

    def _score_sentences(self, weights: dict[str, float]) -> Counter[int]:
        scores: Counter[int] = Counter()
        for term, weight in weights.items():
            scores.update(dict.fromkeys(self._postings[term], weight))
        return scores

    def _rank_sentences(self, scores: Counter[int]) -> list[int]:
        ranked = [index for index, _ in scores.most_common(_MAX_CANDIDATES)]
        return ranked + [
            i for i in range(min(len(self.sentences), _MAX_CANDIDATES)) if i not in scores
        ]

    def _select_sentences(
        self, best_index: int, ranked: Sequence[int], weights: dict[str, float], token_budget: int
    ) -> list[int]:
        """Select `best_index`, the sentences adding the most missing terms, then its neighbours."""
        selected = [best_index]
        missing_terms = weights.keys() - self.sentences[best_index].terms
        remaining_tokens = token_budget - estimate_tokens(self.sentences[best_index].text)

        def compute_gain(index: int) -> float:
            return math.fsum(weights[term] for term in missing_terms & self.sentences[index].terms)

        while candidates := [
            i
            for i in ranked
            if compute_gain(i) and estimate_tokens(self.sentences[i].text) <= remaining_tokens
        ]:
            selected.append(max(candidates, key=compute_gain))
            missing_terms -= self.sentences[selected[-1]].terms
            remaining_tokens -= estimate_tokens(self.sentences[selected[-1]].text)
        for index in (best_index - 1, best_index + 1, best_index - 2, best_index + 2):
            is_new = index not in selected and self._is_in_same_context(
                self.sentences[best_index], index
            )
            if is_new and estimate_tokens(self.sentences[index].text) <= remaining_tokens:
                selected.append(index)
                remaining_tokens -= estimate_tokens(self.sentences[index].text)
        return sorted(selected)

    def _join_sentences(self, indexes: Sequence[int]) -> str:
        text, context = "", None
        for sentence in (self.sentences[index] for index in indexes):
            # Prefix the title, because a pronoun loses its referent outside its passage.
            if sentence.context is not context and sentence.title not in sentence.text:
                text += f"{sentence.title}: "
            text += f"{sentence.text} "
            context = sentence.context
        return text.strip()


def extract_relevant_part(text: str, topic: str, token_budget: int = 160) -> str:
    """Return `text`, or its best window for `topic` if it exceeds `token_budget`."""
    if estimate_tokens(text) <= token_budget:
        return text
    windows = ContextIndex([ContextPassage(text)]).find_windows(topic, token_budget, 1)
    return windows[0].text if windows else text


def _split_context(context: ContextPassage, start: int) -> list[Sentence]:
    record = describe_record(context.text)
    title = _get_tool_title(context) if record else _extract_title(context.text)
    title_terms = frozenset(extract_terms(title))
    sentences = record.sentences if record else split_sentences(context.text)
    is_record = record is not None and not record.has_prose
    texts = [
        chunk for sentence in sentences for chunk in split_long_sentence(normalize_values(sentence))
    ]
    return [
        Sentence(index, text, title_terms.union(extract_terms(text)), context, title, is_record)
        for index, text in enumerate(texts, start)
    ]


def _get_tool_title(context: ContextPassage) -> str:
    """Return the tool's name as a title ("cancel order"), since it explains the result."""
    is_tool = context.source.startswith(TOOL_SOURCE)
    return context.source.removeprefix(TOOL_SOURCE).replace("_", " ") if is_tool else ""


def _extract_title(passage: str) -> str:
    """Return a short first line, or a short label before a colon, or "" if there is neither."""
    prefix = passage.strip()[:_MAX_TITLE_CHARS]
    end = min(
        (prefix.index(separator) for separator in ("\n", ": ", "：") if separator in prefix),
        default=0,
    )
    return "" if ". " in prefix[:end] else prefix[:end].strip("#* .")
