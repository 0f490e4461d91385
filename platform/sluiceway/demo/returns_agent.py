"""The demo's second agent settles return claims in many steps, under the SDK's guards."""

import random
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from sluiceway.demo.chat import LARGE, MODELS, SMALL, DemoModel, trace_chat
from sluiceway.demo.recording import advance_clock
from sluiceway.demo.shop import PRICES
from sluiceway_sdk import agent, tool
from sluiceway_sdk.guards import (
    Attempt,
    Chain,
    Completion,
    Gateway,
    Router,
    Step,
    idempotency_headers,
)

State = dict[str, int]
"""The refund for each line of the claim, and later the total."""

MODEL_ERROR_RATE = 0.06
SCANNER_OUTAGE_RATE = 0.007

_ROUTER = Router([SMALL.name, LARGE.name])


class WorkerStopped(Exception):
    pass


@dataclass
class ClaimAgent:
    claim_id: str
    items: list[str]
    gateway: Gateway
    rng: random.Random
    stops_after_paying: bool = False
    checkpoint: State | None = None
    paid: dict[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        lines = range(1, len(self.items) + 1)
        self._unreadable_lines = {n for n in lines if self.rng.random() < SCANNER_OUTAGE_RATE}

    @property
    def request(self) -> str:
        return f"Settle return claim {self.claim_id}: {', '.join(self.items)}."

    @agent(name="claims")
    def settle(self, request: str) -> str:
        if self.checkpoint is None:
            self.checkpoint = Chain(self._build_pricing_steps(), rollbacks=1).run({})
        state = Step("pay", self._pay_total).run(self.checkpoint)
        if self.stops_after_paying:
            self.stops_after_paying = False
            raise WorkerStopped("The worker was stopped before it saved its progress")
        return _ROUTER.run(partial(self._write_reply, state["total"])).text

    def _build_pricing_steps(self) -> list[Step[State]]:
        steps: list[Step[State]] = []
        for line in range(1, len(self.items) + 1):
            is_priced = partial(_has_list_price, line=line)
            steps.append(
                Step(f"item-{line}", partial(self._price_item, line), [is_priced], attempts=2)
            )
        return [*steps, Step("total", self._compute_total, [_adds_up], attempts=2)]

    @tool
    def scan_item(self, claim_id: str, line: int) -> dict[str, Any]:
        advance_clock(0.25)
        if line in self._unreadable_lines:
            raise LookupError(f"The warehouse has no scan for line {line} of {claim_id}")
        item = self.items[line - 1]
        return {"item": item, "condition": "unused", "paid_usd": PRICES[item]}

    @tool(side_effects=True)
    def pay_claim(self, claim_id: str, amount_usd: int) -> dict[str, Any]:
        advance_clock(0.8)
        key = idempotency_headers()["Idempotency-Key"]
        is_new = key not in self.paid
        self.paid.setdefault(key, amount_usd)
        if is_new and self.rng.random() < 0.1:
            raise TimeoutError("The bank's reply was lost")
        return {"claim_id": claim_id, "status": "settled", "refunded_usd": self.paid[key]}

    def _price_item(self, line: int, state: State, attempt: Attempt) -> State:
        scan = self.scan_item(self.claim_id, line)
        amount = self._ask_model_for_amount(
            f"What do we refund for {scan}?", scan["paid_usd"], attempt
        )
        return {**state, f"item-{line}": amount}

    def _compute_total(self, state: State, attempt: Attempt) -> State:
        return {
            **state,
            "total": self._ask_model_for_amount(f"Add up {state}.", sum(state.values()), attempt),
        }

    def _pay_total(self, state: State, attempt: Attempt) -> State:
        arguments = {"claim_id": self.claim_id, "amount_usd": state["total"]}
        self.gateway.run(self.pay_claim, arguments, honours_key=True)
        return state

    def _ask_model_for_amount(self, prompt: str, correct_amount: int, attempt: Attempt) -> int:
        # A model that made an error once is more likely to make another.
        is_wrong = self.rng.random() < (0.3 if attempt.number > 1 else MODEL_ERROR_RATE)
        amount = correct_amount * 10 if is_wrong else correct_amount
        _trace_prompt(SMALL, f"{prompt} {attempt.reason or ''}".strip(), str(amount))
        return amount

    def _write_reply(self, total: int, model: str) -> Completion:
        text = f"Claim {self.claim_id} is settled, and ${total} has been refunded."
        logprob = -0.08
        if model == SMALL.name and self.rng.random() < 0.2:
            text, logprob = self.rng.choice(
                [("Your claim " + "has been processed and " * 12, -0.05), ("It may be done.", -1.1)]
            )
        _trace_prompt(MODELS[model], f"Tell the customer that ${total} was refunded.", text)
        return Completion(text, [logprob] * len(text.split()))


def _has_list_price(state: State, line: int) -> bool | str:
    amount = state[f"item-{line}"]
    return amount in PRICES.values() or f"Nothing that we sell costs ${amount}."


def _adds_up(state: State) -> bool | str:
    lines = sum(amount for name, amount in state.items() if name != "total")
    return state["total"] == lines or f"The lines add up to ${lines}, not ${state['total']}."


def _trace_prompt(model: DemoModel, prompt: str, reply: str) -> None:
    trace_chat(
        model, [{"role": "user", "content": prompt}], {"role": "assistant", "content": reply}
    )
