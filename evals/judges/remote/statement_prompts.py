"""Prompts for the four metrics and for assertions: lists of statements that each get a verdict."""

from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import batched
from typing import Any

from evals.core.types import (
    Claim,
    ClaimLabel,
    ContextPassage,
    JudgeInput,
    Metric,
    RawScore,
    ScoreState,
)
from evals.judges.remote.client import ChatReply, ChatRequest, InvalidReplyError, RequestGenerator
from evals.judges.remote.messages import build_messages, build_object_schema, extract_json_object
from evals.judges.tool_context import build_contexts_with_arguments
from evals.text.reply_classification import extract_statements
from evals.text.tokenization import extract_terms, split_sentences
from sluiceway_sdk.text import sanitize_text

STATEMENT_METHOD = "verdict for each statement"
STATEMENTS_PER_CALL = 20
MAX_PASSAGE_CHARACTERS = 600

_FORMAT_INSTRUCTIONS = (
    "Use only the material, never your own knowledge: a name or fact that is new to you is not "
    'wrong. Reply with JSON alone: {"verdicts": [{"statement": its number, "reason": one short '
    'sentence, "source": the number of the deciding source or 0, "verdict": "supported", '
    '"contradicted" or "unsupported"}]}, with exactly one entry for each statement, in order.'
)
_GROUNDING_INSTRUCTIONS = (
    "Check each statement against the sources. It is supported if they state or directly imply "
    "all of it, contradicted if they conflict with any number, date, name or fact in it, and "
    "otherwise unsupported. The question only shows what the statements are about."
)
_ANSWERABILITY_INSTRUCTIONS = (
    "Decide whether the sources hold the facts needed to answer the question. Being on the same "
    "topic is not enough. If it asks for something to be done, a tool's receipt is enough."
)
_CORRECTNESS_INSTRUCTIONS = (
    "The statements are the known right answer to the question, and the source is an agent's "
    "answer. A statement is supported if the agent's answer conveys it in any wording, "
    "contradicted if the answer conflicts with it, and unsupported if the answer leaves it out."
)
_RELEVANCE_INSTRUCTIONS = (
    "The source is an agent's answer. Decide whether it responds to what the question asks, "
    "whether or not it is true."
)
_ASSERTION_INSTRUCTIONS = (
    "The statements say what an agent should have done, and the sources are what it said and did "
    "for the question. A statement is supported only if the sources show that it holds; one that "
    "forbids something holds if that did not happen."
)
_LABELS_BY_TEXT = {
    **{str(label): label for label in ClaimLabel},
    "yes": "supported",
    "no": "unsupported",
}


@dataclass(frozen=True)
class StatementPrompt:
    instructions: str
    question: str | None
    statements: Sequence[str]
    sources: Sequence[ContextPassage]
    guidance: str


def judge_metric(metric: Metric, judge_input: JudgeInput, guidance: str = "") -> RequestGenerator:
    """Judge a metric that `evals.core.preconditions.apply_preconditions` did not decide."""
    build_prompt = partial(StatementPrompt, question=judge_input.question, guidance=guidance)
    contexts, answer = (
        build_contexts_with_arguments(judge_input),
        [ContextPassage(judge_input.answer or "", "answer")],
    )
    reference = (judge_input.reference or "").strip()
    reference_statements = extract_statements(reference) or [reference]
    is_estimate = metric is Metric.CONTEXT_RECALL and not reference
    if is_estimate:
        claim = "The sources can answer the question."
        prompt = build_prompt(_ANSWERABILITY_INSTRUCTIONS, statements=[claim], sources=contexts)
    elif metric is Metric.CONTEXT_RECALL:
        prompt = build_prompt(
            _GROUNDING_INSTRUCTIONS, statements=reference_statements, sources=contexts
        )
    elif metric is Metric.FAITHFULNESS:
        prompt = build_prompt(
            _GROUNDING_INSTRUCTIONS, statements=extract_statements(answer[0].text), sources=contexts
        )
    elif metric is Metric.CORRECTNESS:
        prompt = build_prompt(
            _CORRECTNESS_INSTRUCTIONS, statements=reference_statements, sources=answer
        )
    else:
        claim = "The answer responds to the question."
        prompt = build_prompt(_RELEVANCE_INSTRUCTIONS, statements=[claim], sources=answer)
    raw_score = yield from _judge_statements(prompt)
    contradicted = any(claim.verdict is ClaimLabel.CONTRADICTED for claim in raw_score.evidence)
    if metric is Metric.CORRECTNESS and contradicted:
        return replace(raw_score, value=0.0)
    return replace(raw_score, estimate=is_estimate)


def judge_assertions(
    assertions: Sequence[str], judge_input: JudgeInput, guidance: str = ""
) -> RequestGenerator:
    sources = [ContextPassage(judge_input.answer or "", "answer")]
    for call in judge_input.tool_calls:
        call_result = f"failed: {call.error_message}" if call.error else f"returned: {call.result}"
        text = f"Called {call.name} with {call.arguments}. It {call_result}"
        sources.append(ContextPassage(text, f"tool {call.name}", call.span_id))
    return _judge_statements(
        StatementPrompt(
            _ASSERTION_INSTRUCTIONS, judge_input.question, assertions, sources, guidance
        )
    )


def _judge_statements(prompt: StatementPrompt) -> Generator[list[ChatRequest], list[Any], RawScore]:
    batches = batched(prompt.statements, STATEMENTS_PER_CALL, strict=False)
    results = yield [_build_request(prompt, batch) for batch in batches]
    verdicts = [verdict for result in results for verdict in result]
    claims = tuple(
        _build_claim(text, verdict, prompt.sources)
        for text, verdict in zip(prompt.statements, verdicts, strict=True)
    )
    supported_count = sum(claim.verdict is ClaimLabel.SUPPORTED for claim in claims)
    deciding = next((v for v in verdicts if v["verdict"] != ClaimLabel.SUPPORTED), verdicts[0])
    summary = f"{supported_count} of {len(claims)} statements hold. " if len(claims) > 1 else ""
    reason = (summary + deciding["reason"]).strip()
    return RawScore(
        ScoreState.SCORED, supported_count / len(claims), False, STATEMENT_METHOD, reason, claims
    )


def _build_request(prompt: StatementPrompt, batch: Sequence[str]) -> ChatRequest:
    document = {
        "question": prompt.question,
        "sources": _number_texts([source.text for source in prompt.sources]),
        "statements": _number_texts(batch),
    }
    instructions = "\n\n".join(
        filter(None, [prompt.instructions, prompt.guidance, _FORMAT_INSTRUCTIONS])
    )
    messages = build_messages(instructions, document)
    entry_schema = build_object_schema(
        statement={"type": "integer"},
        reason={"type": "string"},
        source={"type": "integer"},
        verdict={"type": "string", "enum": list(map(str, ClaimLabel))},
    )
    entries_schema = {
        "type": "array",
        "items": entry_schema,
        "minItems": len(batch),
        "maxItems": len(batch),
    }
    parse_reply = partial(parse_verdicts, count=len(batch), judged_text=messages[-1]["content"])
    return ChatRequest(
        messages,
        parse_reply,
        build_object_schema(verdicts=entries_schema),
        max_tokens=1024 + 80 * len(batch),
    )


def _number_texts(texts: Sequence[str]) -> list[dict[str, Any]]:
    return [{"number": number, "text": text} for number, text in enumerate(texts, start=1)]


def parse_verdicts(reply: ChatReply, count: int, judged_text: str = "") -> list[dict[str, Any]]:
    entries = extract_json_object(reply.text, "verdicts", judged_text).data["verdicts"]
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise InvalidReplyError("The judge's verdicts are not a list of objects.")
    if len(entries) != count:
        raise InvalidReplyError(f"The judge gave {len(entries)} verdicts for {count} statements.")
    numbered = {
        str(entry.get("statement", index)): entry for index, entry in enumerate(entries, start=1)
    }
    if count == 1:
        return [_parse_entry(entries[0])]
    if set(numbered) != {str(number) for number in range(1, count + 1)}:
        raise InvalidReplyError("The judge's verdicts do not name each statement once.")
    return [_parse_entry(numbered[str(number)]) for number in range(1, count + 1)]


def _parse_entry(entry: Mapping[str, Any]) -> dict[str, Any]:
    label = str(entry.get("verdict")).strip(" .").casefold()
    if label not in _LABELS_BY_TEXT:
        raise InvalidReplyError(f"The judge's verdict {label[:60]!r} is none of those allowed.")
    source = entry.get("source")
    return {
        "verdict": _LABELS_BY_TEXT[label],
        "reason": sanitize_text(entry.get("reason") or ""),
        "source": source if isinstance(source, int) else 0,
    }


def _build_claim(text: str, entry: Mapping[str, Any], sources: Sequence[ContextPassage]) -> Claim:
    verdict = ClaimLabel(entry["verdict"])
    if not 1 <= entry["source"] <= len(sources):
        return Claim(text, verdict)
    source = sources[entry["source"] - 1]
    return Claim(
        text, verdict, None, _extract_excerpt(source.text, text), source.source, source.span_id
    )


def _extract_excerpt(passage: str, statement: str) -> str:
    """Return `passage` or, if it is long, its sentence that is most similar to `statement`."""
    if len(passage) <= MAX_PASSAGE_CHARACTERS:
        return passage
    statement_terms = set(extract_terms(statement))
    sentences = split_sentences(passage) or [passage]
    closest = max(
        sentences, key=lambda sentence: len(statement_terms.intersection(extract_terms(sentence)))
    )
    return closest[:MAX_PASSAGE_CHARACTERS]
