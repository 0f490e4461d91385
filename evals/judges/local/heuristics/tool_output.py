"""Heuristics for tool output, which is usually much shorter than the reply that reports it."""

import re

from evals.core.types import TOOL_SOURCE
from evals.judges.local.context_index import ContextIndex, Sentence
from evals.judges.tool_context import MAX_SHORT_RESULT_CHARACTERS

_READ_ONLY_TOOL = re.compile(
    r"(?<![a-z])(?:get|list|find|search|look_?up|fetch|read|check|query|retrieve|show|view)"
)
_ERROR_RESULT = re.compile(
    r"\bthe (?:error is|result is error)\b|^error\b|\bis not (?:success|ok)", re.I
)
_ACTION_CLAIM = re.compile(
    r"(?:^|\b(?:I|we|been|is now|are now|was|were)(?:['’]ve| have| just| also| successfully)* )"
    r"(\w+ed|sent|paid|set|made|put)\b|已",
    re.I,
)
_NEGATION = re.compile(r"\b(?:not|no|never|nothing|but)\b|n['’]t\b", re.I)


def is_tool_output(sentence: Sentence) -> bool:
    """Return whether `sentence` is from the record or short message of a non-search tool."""
    context = sentence.context
    is_short = sentence.is_record or len(context.text) <= MAX_SHORT_RESULT_CHARACTERS
    is_search = re.search("search|retriev|knowledge|docs", context.source, re.I)
    return is_short and context.source.startswith(TOOL_SOURCE) and not is_search


def is_action_unconfirmed(claim: str, context_index: ContextIndex) -> bool:
    """Return whether a tool failed, or `claim` reports an action but all tools were read-only."""
    outputs = list(filter(is_tool_output, context_index.sentences))
    is_read_only = all(_READ_ONLY_TOOL.search(sentence.context.source) for sentence in outputs)
    return any(_ERROR_RESULT.search(output.text) for output in outputs) or (
        is_read_only and bool(_ACTION_CLAIM.search(claim))
    )


def claims_failed_action(claim: str, context_index: ContextIndex) -> bool:
    """Return whether `claim` reports an action ("refunded") whose tool failed on every call."""
    action_match = _ACTION_CLAIM.search(claim)
    if not action_match or not action_match[1] or _NEGATION.search(claim):
        return False
    verb = action_match[1].lower()
    results = [
        sentence
        for sentence in filter(is_tool_output, context_index.sentences)
        if verb.startswith(re.split(r"[\W_]", sentence.context.source.removeprefix(TOOL_SOURCE))[0])
    ]
    return bool(results) and all(_ERROR_RESULT.search(sentence.text) for sentence in results)
