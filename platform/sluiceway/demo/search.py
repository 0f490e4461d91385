"""BM25 search over the help centre."""

import math
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from sluiceway.demo.recording import advance_clock
from sluiceway_sdk import retriever

_STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        "a an and are at be can do does for from get have how i if in is it m me my of on or our "
        "s should t the there to we what when where which will with you your",
    )
)


@dataclass(frozen=True)
class Article:
    section: str
    title: str
    body: str


@cache
def load_articles() -> tuple[Article, ...]:
    text = files(__package__).joinpath("help_centre.md").read_text(encoding="utf-8")
    parsed_articles = []
    for section in re.split(r"^# ", text, flags=re.MULTILINE)[1:]:
        name, *parts = section.split("\n## ")
        for part in parts:
            title, body = part.split("\n", 1)
            parsed_articles.append(Article(name.strip(), title, body.strip()))
    return tuple(parsed_articles)


class HelpCentre:
    def __init__(self, skipped_sections: Collection[str] = ()) -> None:
        self._index = {
            article: Counter(_extract_terms(f"{article.title} {article.title} {article.body}"))
            for article in load_articles()
            if article.section not in skipped_sections
        }
        self._document_frequencies = Counter(
            term for terms in self._index.values() for term in terms
        )
        self._mean_length = sum(terms.total() for terms in self._index.values()) / len(self._index)

    @retriever
    def search_help_centre(self, query: str) -> list[dict[str, str | float]]:
        advance_clock(0.06)
        query_terms = sorted(set(_extract_terms(query)))
        scores = {
            article: self._compute_bm25(query_terms, terms)
            for article, terms in self._index.items()
        }
        top_articles = sorted(scores, key=lambda article: -scores[article])[:3]
        return [
            {"id": article.title, "text": article.body, "score": round(scores[article], 2)}
            for article in top_articles
        ]

    def _compute_bm25(self, query_terms: list[str], terms: Counter[str]) -> float:
        length_norm = 1.2 * (0.25 + 0.75 * terms.total() / self._mean_length)
        return sum(
            self._compute_idf(term) * terms[term] * 2.2 / (terms[term] + length_norm)
            for term in query_terms
        )

    def _compute_idf(self, term: str) -> float:
        document_frequency = self._document_frequencies[term]
        return math.log(
            1 + (len(self._index) - document_frequency + 0.5) / (document_frequency + 0.5)
        )


def _extract_terms(text: str) -> list[str]:
    words = (word for word in re.findall(r"\w+", text.lower()) if word not in _STOP_WORDS)
    return [re.sub(r"(?<=\w{3})(ing|ed|es|e|s)$", "", word) for word in words]
