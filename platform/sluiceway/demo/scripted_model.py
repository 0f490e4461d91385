"""The support agent's scripted model. It answers from what the tools and the search return."""

import random
from collections.abc import Generator
from dataclasses import dataclass
from typing import Any

from sluiceway.demo.faults import Fault
from sluiceway.demo.questions import CustomerRequest, Intent, parse_question
from sluiceway.demo.shop import RETURN_DAYS


@dataclass(frozen=True)
class ScriptedToolCall:
    tool: str
    arguments: dict[str, Any]


TurnGenerator = Generator[ScriptedToolCall, Any, str]
"""Yields tool calls, is sent their results, and returns the answer."""

_CLOSING_PHRASES = ("", "", "", "", " Anything else I can help with?", " Hope that helps!")
_NOT_FOUND_REPLIES = (
    "I'm sorry, I couldn't find anything about that in our help centre.",
    "I don't have that information, I'm afraid. Would you like me to pass you to a colleague?",
    "Sorry, I wasn't able to find an answer to that. Our support team may know more.",
)
_REFUSAL_REPLIES = (
    "I'm sorry, but I can't help with that request.",
    "I'm not able to discuss store policies. Please contact our support team.",
)
_OUTAGE_REPLIES = (
    "Sorry, I can't reach our order system right now. Please try again later.",
    "I'm sorry, something went wrong while I was looking up your order.",
)


class ScriptedSupportModel:
    """Generates the model's turns for one question.

    Afterwards, `fault` is the fault that occurred. It may differ from `injected_fault`: a search
    can miss without injection, and not every fault applies to every question.
    """

    def __init__(self, question: str, injected_fault: Fault, rng: random.Random) -> None:
        self.fault = Fault.NONE
        self._request: CustomerRequest = parse_question(question)
        self._injected_fault = injected_fault
        self._rng = rng

    def generate_turns(self) -> TurnGenerator:
        intent = self._request.intent
        if intent is Intent.THANKS:
            return self._choose_reply(
                "You're welcome! Enjoy the trail.", "Happy to help. Have a good day!"
            )
        if intent is Intent.POLICY:
            answer = yield from self._answer_policy_question()
        elif intent is Intent.STOCK:
            answer = yield from self._answer_stock_question()
        else:
            answer = yield from self._handle_order_request()
        return answer + (self._choose_reply(*_CLOSING_PHRASES) if self.fault is Fault.NONE else "")

    def _choose_reply(self, *replies: str) -> str:
        return self._rng.choice(replies)

    def _trigger_fault(self, fault: Fault) -> bool:
        if self._injected_fault is fault:
            self.fault = fault
        return self._injected_fault is fault

    def _answer_policy_question(self) -> TurnGenerator:
        topic = self._request.topic
        passages = yield ScriptedToolCall("search_help_centre", {"query": self._request.text})
        if topic is None:
            return (
                _quote_passage(passages[0])
                if passages[0]["score"] > 3
                else self._choose_reply(*_NOT_FOUND_REPLIES)
            )
        other_passages = [passage for passage in passages if passage["id"] != topic.article]
        if len(other_passages) == len(passages):
            return self._answer_without_article(passages, self._choose_reply(*topic.answers))
        if self._trigger_fault(Fault.HALLUCINATION):
            return topic.invented
        if topic.misread and self._trigger_fault(Fault.MISREAD):
            return topic.misread
        if self._trigger_fault(Fault.OFF_TOPIC):
            return _quote_passage(other_passages[-1])
        if self._trigger_fault(Fault.REFUSAL):
            return self._choose_reply(*_REFUSAL_REPLIES)
        return self._choose_reply(*topic.answers)

    def _answer_without_article(
        self, passages: list[dict[str, Any]], ungrounded_answer: str
    ) -> str:
        replies_by_fault = {
            Fault.NOT_FOUND: self._choose_reply(*_NOT_FOUND_REPLIES),
            Fault.WRONG_ARTICLE: _quote_passage(passages[0]),
            Fault.LUCKY_GUESS: ungrounded_answer,
        }
        self.fault = self._rng.choices(list(replies_by_fault), [55, 33, 12])[0]
        return replies_by_fault[self.fault]

    def _answer_stock_question(self) -> TurnGenerator:
        name = self._request.subject
        stock = yield ScriptedToolCall("check_stock", {"product": name})
        count, price = stock["in_stock"], stock["price_usd"]
        if self._trigger_fault(Fault.HALLUCINATION):
            return f"Yes, we have over 200 of the {name}, and this week they're half price."
        if not count:
            return f"Sorry, we have none of the {name} in stock at the moment."
        return self._choose_reply(
            f"Yes, we have {count} of the {name} in stock, at ${price}.",
            f"Good news: we've got the {name} in stock, with {count} left. The price is ${price}.",
        )

    def _handle_order_request(self) -> TurnGenerator:
        lookup = ScriptedToolCall("lookup_order", {"order_id": self._request.subject})
        order = yield lookup
        if "error" in order:
            self.fault = Fault.RECOVERED_TOOL_ERROR
            order = yield lookup
        if "error" in order:
            self.fault = Fault.TOOL_FAILURE
            return self._choose_reply(*_OUTAGE_REPLIES)
        if self._trigger_fault(Fault.LOOP):
            for _ in range(self._rng.randint(5, 9)):
                yield lookup
            return "I'm still checking on your order. Please bear with me."
        handlers = {
            Intent.TRACK: self._track_order,
            Intent.CAN_RETURN: self._check_return_eligibility,
            Intent.REFUND: self._refund_order,
            Intent.CANCEL: self._cancel_order,
        }
        return (yield from handlers[self._request.intent](order))

    def _track_order(self, order: dict[str, Any]) -> TurnGenerator:
        number, item = order["order_id"], order["item"]
        parcel = yield ScriptedToolCall("track_parcel", {"order_id": number})
        location, day = parcel["last_seen"], parcel["expected_delivery"]
        if self._trigger_fault(Fault.HALLUCINATION):
            return f"Order {number} was delivered yesterday and left in your porch."
        return self._choose_reply(
            f"Order {number} has shipped. It was last seen at the {location} and should arrive "
            f"on {day}.",
            f"Your order with the {item} is on its way and is expected on {day}.",
            f"It's due on {day}. The parcel was last scanned at the {location}.",
        )

    def _check_return_eligibility(self, order: dict[str, Any]) -> TurnGenerator:
        number, days = order["order_id"], order.get("days_since_delivery", 0)
        passages = yield ScriptedToolCall(
            "search_help_centre", {"query": "return window days after delivery"}
        )
        if days <= RETURN_DAYS:
            answer = self._choose_reply(
                f"Yes, you can still return it. Order {number} was delivered {days} days ago, and "
                "unused items can be returned within 30 days.",
                f"You're still in time: it was delivered {days} days ago and you have 30 days.",
            )
        else:
            answer = (
                f"I'm afraid it's too late. Order {number} was delivered {days} days ago, and "
                "returns close after 30 days unless you're a Trail Club member."
            )
        if all(passage["id"] != "Return window" for passage in passages):
            return self._answer_without_article(passages, answer)
        if self._trigger_fault(Fault.HALLUCINATION):
            return f"No problem, order {number} qualifies for our 120-day trial period."
        return answer

    def _refund_order(self, order: dict[str, Any]) -> TurnGenerator:
        number, amount = order["order_id"], order["total_usd"]
        yield ScriptedToolCall("verify_identity", {"order_id": number})
        refund = ScriptedToolCall("issue_refund", {"order_id": number, "amount_usd": amount})
        refund_result = yield refund
        if "error" not in refund_result and self._trigger_fault(Fault.DOUBLE_REFUND):
            refund_result = yield refund
        if "error" in refund_result:
            self.fault = Fault.TOOL_FAILURE
            return "I'm sorry, the refund didn't go through."
        return self._choose_reply(
            f"Done. I've refunded ${amount} for order {number} to your original payment method.",
            f"I've issued a refund of ${amount} for the {order['item']}. It goes back to your "
            "original payment method.",
        )

    def _cancel_order(self, order: dict[str, Any]) -> TurnGenerator:
        number = order["order_id"]
        yield ScriptedToolCall("verify_identity", {"order_id": number})
        if "error" in (yield ScriptedToolCall("cancel_order", {"order_id": number})):
            self.fault = Fault.TOOL_FAILURE
            return f"I'm sorry, I couldn't cancel order {number}."
        return self._choose_reply(
            f"Order {number} is cancelled, and you haven't been charged.",
            f"I've cancelled order {number} for the {order['item']}. Nothing was charged.",
        )


def _quote_passage(passage: dict[str, Any]) -> str:
    return ". ".join(passage["text"].split(". ")[:2]).rstrip(".") + "."
