"""The questions of the demo's customers, and their reference answers."""

import random
import re
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from importlib.resources import files

import yaml

from sluiceway.demo import shop


@dataclass(frozen=True)
class Topic:
    article: str
    weight: int
    questions: list[str]
    reference: str
    answers: list[str]
    invented: str
    misread: str | None = None


class Intent(StrEnum):
    POLICY = "policy"
    TRACK = "track"
    CAN_RETURN = "can_return"
    REFUND = "refund"
    CANCEL = "cancel"
    STOCK = "stock"
    THANKS = "thanks"


@dataclass(frozen=True)
class CustomerRequest:
    intent: Intent
    text: str
    topic: Topic | None = None
    subject: str = ""
    """An order's number or a product's name."""


_QUESTION_TEMPLATES = {
    Intent.TRACK: (
        "Where is my order {}?",
        "When will order {} arrive?",
        "Any news on {}? It hasn't turned up yet.",
    ),
    Intent.CAN_RETURN: ("Can I still return order {}?", "Is it too late to send back {}?"),
    Intent.REFUND: (
        "I handed in order {} at your store, unused. Please refund it.",
        "I've sent {} back and would like my refund, please.",
    ),
    Intent.CANCEL: ("Please cancel order {}.", "I ordered {} by mistake. Can you cancel it?"),
    Intent.STOCK: ("Do you have the {} in stock?", "Can I get the {} at the moment?"),
    Intent.THANKS: ("Thanks, that's all!", "Great, thank you.", "Thanks for your help."),
}
_INTENT_WEIGHTS = {
    Intent.POLICY: 68,
    Intent.TRACK: 10,
    Intent.CAN_RETURN: 7,
    Intent.REFUND: 6,
    Intent.CANCEL: 4,
    Intent.STOCK: 5,
}
_GREETINGS = ("", "", "", "", "Hi! ", "Hello, quick question. ", "Hi there. ", "Good morning. ")
_ORDER_STATUS = {
    Intent.TRACK: "shipped",
    Intent.CAN_RETURN: "delivered",
    Intent.REFUND: "delivered",
    Intent.CANCEL: "processing",
}


@cache
def load_topics() -> tuple[Topic, ...]:
    text = files(__package__).joinpath("topics.yaml").read_text(encoding="utf-8")
    return tuple(Topic(**entry) for entry in yaml.safe_load(text))


def generate_question(rng: random.Random, intent: Intent | None = None) -> str:
    intent = intent or rng.choices(list(_INTENT_WEIGHTS), list(_INTENT_WEIGHTS.values()))[0]
    if intent is Intent.THANKS:
        return rng.choice(_QUESTION_TEMPLATES[intent])
    if intent is Intent.POLICY:
        topic = rng.choices(load_topics(), [topic.weight for topic in load_topics()])[0]
        return rng.choice(_GREETINGS) + rng.choice(topic.questions)
    is_stock = intent is Intent.STOCK
    subject = rng.choice(list(shop.PRICES)) if is_stock else _choose_order_id(intent, rng)
    return rng.choice(_GREETINGS) + rng.choice(_QUESTION_TEMPLATES[intent]).format(subject)


def parse_question(question: str) -> CustomerRequest:
    """Match `question` to a known template. Any other is a policy question without a topic."""
    for topic in load_topics():
        for template in topic.questions:
            if template in question:
                return CustomerRequest(Intent.POLICY, template, topic)
    for intent, templates in _QUESTION_TEMPLATES.items():
        subject = "|".join(shop.PRICES) if intent is Intent.STOCK else r"T-\d+"
        for template in templates:
            pattern = f"({subject})".join(map(re.escape, template.split("{}")))
            if match := re.search(pattern, question):
                return CustomerRequest(intent, match[0], subject="".join(match.groups()))
    return CustomerRequest(Intent.POLICY, question)


def get_reference_answer(question: str) -> str | None:
    request = parse_question(question)
    name = request.subject
    order = shop.get_order(name)
    days = order.days_since_delivery or 0
    match request.intent:
        case Intent.POLICY if request.topic:
            return request.topic.reference
        case Intent.TRACK:
            day = shop.get_parcel(name)["expected_delivery"]
            return f"Order {name} has shipped and is expected on {day}."
        case Intent.CAN_RETURN if days <= shop.RETURN_DAYS:
            return f"Yes. It was delivered {days} days ago, and returns are open for 30 days."
        case Intent.CAN_RETURN:
            return f"No. It was delivered {days} days ago, and returns are open for 30 days."
        case Intent.REFUND:
            return f"${order.total_usd} has been refunded to the original payment method."
        case Intent.CANCEL:
            return f"Order {name} has been cancelled."
        case Intent.STOCK:
            count = shop.get_stock_count(name)
            return f"Yes, {count} are in stock." if count else "No, it is out of stock."
    return None


def _choose_order_id(intent: Intent, rng: random.Random) -> str:
    while True:
        order = shop.get_order(f"T-{rng.randint(1000, 9999)}")
        is_late = (order.days_since_delivery or 0) > shop.RETURN_DAYS
        if order.status == _ORDER_STATUS[intent] and not (intent is Intent.REFUND and is_late):
            return order.order_id
