"""Split a reply or a reference into verifiable claims."""

from dataclasses import dataclass

from evals.judges.local.context_index import split_long_sentence
from evals.text import entities
from evals.text.patterns import INSTRUCTION
from evals.text.questions import (
    build_statement,
    extract_short_answer,
    is_open_question,
    strip_denial,
    strip_question_echo,
    strip_yes_no,
)
from evals.text.reply_classification import extract_statements
from evals.text.tokenization import split_clauses


@dataclass(frozen=True, slots=True)
class ClaimText:
    """A claim's original `text`, its NLI `hypothesis`, and the hypothesis of its `sentence`."""

    text: str
    hypothesis: str
    sentence: str


def extract_claims(text: str, question: str) -> list[ClaimText]:
    """Split `text` into claims. A short answer such as "Paris" is combined with `question`."""
    sentences = list(dict.fromkeys(extract_statements(text)))
    if len(sentences) == 1 and is_open_question(question):
        phrase = extract_short_answer(question, strip_denial(sentences[0]))
        if phrase:
            hypothesis = entities.normalize_values(build_statement(question, phrase))
            return [ClaimText(sentences[0], hypothesis, hypothesis)]
    return [
        ClaimText(clause, _build_hypothesis(clause, question), _build_hypothesis(chunk, question))
        for sentence in sentences
        for chunk in split_long_sentence(sentence)
        for clause in split_clauses(chunk)
    ]


def _build_hypothesis(sentence: str, question: str) -> str:
    stripped = strip_denial(strip_question_echo(question, strip_yes_no(sentence)))
    # The models were trained on declarative sentences, and never find an imperative entailed.
    return entities.normalize_values(
        INSTRUCTION.sub(lambda match: f"You may {match[1][0].lower()}{match[1][1:]}", stripped)
    )
