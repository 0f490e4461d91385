"""The support agent of Tarn Outdoor, a made-up shop, in each of its releases."""

import json
import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sluiceway.demo.chat import SMALL, DemoModel, Message, trace_chat
from sluiceway.demo.faults import Fault
from sluiceway.demo.scripted_model import ScriptedSupportModel, ScriptedToolCall
from sluiceway.demo.search import HelpCentre
from sluiceway.demo.shop import Shop
from sluiceway_sdk import agent, set_reference

SYSTEM_PROMPT = (
    "You are the support assistant of Tarn Outdoor, a shop for hiking and camping gear. Answer "
    "briefly and kindly, and only from the help centre and the order system. Verify the "
    "customer's identity before you refund or cancel. If you can't find the answer, say so."
)
_TIMEOUT_COUNTS = {Fault.RECOVERED_TOOL_ERROR: 1, Fault.TOOL_FAILURE: 2}


@dataclass(frozen=True)
class Release:
    version: str
    sections_not_indexed: tuple[str, ...] = ()

    @cached_property
    def help_centre(self) -> HelpCentre:
        return HelpCentre(self.sections_not_indexed)


FIRST = Release("2.2.0")
SECOND = Release("2.3.0")
BROKEN = Release("2.4.0", sections_not_indexed=("Returns", "Warranty"))
FIXED = Release("2.4.1")


@dataclass
class SupportAgent:
    """Answers one question. Afterwards, `fault` holds the fault that actually occurred."""

    release: Release
    rng: random.Random
    model: DemoModel = SMALL
    injected_fault: Fault = Fault.NONE
    history: Sequence[Message] = ()
    reference: str | None = None
    fault: Fault = Fault.NONE

    @agent(name="support")
    def answer(self, question: str) -> str:
        if self.reference:
            set_reference(self.reference)
        shop = Shop(_TIMEOUT_COUNTS.get(self.injected_fault, 0))
        scripted_model = ScriptedSupportModel(question, self.injected_fault, self.rng)
        turns, result = scripted_model.generate_turns(), None
        messages = [
            {"role": "system", "content": SYSTEM_PROMPT},
            *self.history,
            {"role": "user", "content": question},
        ]
        while True:
            try:
                call = turns.send(result)
            except StopIteration as stop:
                trace_chat(self.model, messages, {"role": "assistant", "content": stop.value})
                self.fault = scripted_model.fault
                return str(stop.value)
            request = _build_tool_call_message(call, f"call_{len(messages)}")
            trace_chat(self.model, messages, request)
            result = self._call_tool(call, shop)
            call_id = request["tool_calls.0.tool_call.id"]
            messages += [
                request,
                {"role": "tool", "tool_call_id": call_id, "content": json.dumps(result)},
            ]

    def _call_tool(self, call: ScriptedToolCall, shop: Shop) -> Any:
        tool_provider = self.release.help_centre if call.tool == "search_help_centre" else shop
        try:
            return getattr(tool_provider, call.tool)(**call.arguments)
        except (TimeoutError, ValueError, RuntimeError) as error:
            return {"error": str(error)}


def previous(question: str) -> str:
    """Release 2.3.0, the last before the fault."""
    return SupportAgent(SECOND, random.Random(question)).answer(question)


def broken(question: str) -> str:
    """Release 2.4.0, for `sluiceway gate support --agent sluiceway.demo.agent:broken`."""
    return SupportAgent(BROKEN, random.Random(question)).answer(question)


def fixed(question: str) -> str:
    """Release 2.4.1, which indexes the whole help centre again."""
    return SupportAgent(FIXED, random.Random(question)).answer(question)


def _build_tool_call_message(call: ScriptedToolCall, call_id: str) -> Message:
    return {
        "role": "assistant",
        "tool_calls.0.tool_call.id": call_id,
        "tool_calls.0.tool_call.function.name": call.tool,
        "tool_calls.0.tool_call.function.arguments": json.dumps(call.arguments),
    }
