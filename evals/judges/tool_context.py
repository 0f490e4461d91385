"""Merge a short tool result ("ok", an id, a number) with the arguments that give it meaning."""

import json
import re
from dataclasses import replace

from evals.core.types import ContextPassage, JudgeInput
from evals.text.json_to_text import parse_record
from traces.dialects.types import ToolCall

MAX_SHORT_RESULT_CHARACTERS = 200
_MAX_ARGUMENT_CHARACTERS = 100
_SEARCH_ARGUMENT_NAME = re.compile(r"q|query|question|search\w*|keywords?|prompt", re.I)


def build_contexts_with_arguments(judge_input: JudgeInput) -> list[ContextPassage]:
    calls = {call.span_id: call for call in judge_input.tool_calls if call.span_id}
    return [
        _merge_arguments(context, calls.get(context.span_id or ""))
        for context in judge_input.contexts or ()
    ]


def _merge_arguments(result: ContextPassage, call: ToolCall | None) -> ContextPassage:
    if (
        not call
        or call.error
        or not call.arguments
        or len(result.text) > MAX_SHORT_RESULT_CHARACTERS
    ):
        return result
    record = parse_record(result.text)
    returned = result.text.strip('"') if record is None else record
    # Search terms are not evidence, and result fields override arguments of the same name.
    arguments = {
        name: value
        for name, value in call.arguments.items()
        if len(str(value)) <= _MAX_ARGUMENT_CHARACTERS and not _SEARCH_ARGUMENT_NAME.fullmatch(name)
    }
    fields = arguments | (returned if isinstance(returned, dict) else {"result": returned})
    text = json.dumps(fields, ensure_ascii=False, default=str, skipkeys=True)
    return replace(result, text=text) if arguments else result
