import asyncio
import itertools
import math

import openai
import pytest
from openai.types.chat import ChatCompletionChunk

from sluiceway_sdk import attributes
from sluiceway_sdk.guards import Completion, RouteFailed, Router, confidence, matches_schema
from tests import scripted_model

CONFIDENT_REPLY = Completion("Paris", [-0.01])
ROUTER = Router(["small", "large"])


def test_confidence_is_the_geometric_mean():
    assert confidence([math.log(0.9), math.log(0.4)]) == pytest.approx(0.6)
    assert confidence([-9999.0]) == confidence([-math.inf]) == 0


@pytest.mark.parametrize("logprobs", [None, [], [math.nan], [None], [0.9]])
def test_confidence_is_none_for_invalid_logprobs(logprobs):
    assert confidence(logprobs) is None


def test_accepted_reply_does_not_fall_back(spans):
    assert ROUTER.run({"small": CONFIDENT_REPLY}.__getitem__).model == "small"
    assert spans.get_values(attributes.GUARD_OUTCOME) == ["passed"]


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (Completion("Lyon", [-1.0]), "Confidence 0.37 is below 0.70."),
        (Completion("Paris"), "The reply has no logprobs."),
        ("Paris", "The reply has no logprobs."),
        (Completion(" ", [0.0]), "The reply is empty."),
        (Completion("Par", [0.0], truncated=True), "The reply was cut off."),
        (Completion("Paris is " * 20, [0.0]), "The reply keeps repeating"),
        ([Completion("Pa", [0.0]), Completion("ris")], "The reply has no logprobs."),
    ],
)
def test_rejected_reply_falls_back_to_next_model(reply, reason, spans):
    routed = ROUTER.run({"small": reply, "large": CONFIDENT_REPLY}.__getitem__)
    assert (routed.text, routed.model) == ("Paris", "large")
    assert spans.get_values(attributes.ATTEMPT_REJECTION)[0].startswith(reason)
    assert spans.get_values(attributes.ATTEMPT_CAUSE) == ["fallback"]
    assert spans.get_values(attributes.GUARD_OUTCOME) == ["rescued"]


def test_router_raises_when_every_model_fails():
    with pytest.raises(RouteFailed) as failure:
        ROUTER.run({"large": Completion("Lyon", [-2.0])}.__getitem__)
    assert failure.value.reasons == {
        "small": "KeyError: 'small'",
        "large": "Confidence 0.14 is below 0.70.",
    }


def test_checks_apply_to_model_without_logprobs():
    router = Router(["a", "b"], without_logprobs=["a", "b"], checks=[matches_schema({})])
    routed = router.run({"a": "{", "b": "{}"}.__getitem__)
    assert (routed.model, routed.confidence) == ("b", None)


def build_chunk(text):
    token = {"token": text, "logprob": -0.01, "top_logprobs": []}
    choice = {"index": 0, "delta": {"content": text}, "logprobs": {"content": [token]}}
    choice["finish_reason"] = "stop" if text == "is" else None
    return ChatCompletionChunk(
        id="1", created=0, model="m", object="chat.completion.chunk", choices=[choice]
    )


@pytest.mark.parametrize("is_async", [False, True])
def test_repeating_stream_is_closed_early(is_async):
    sent = []

    def stream_reply(model):
        words = itertools.cycle(["and ", "then "]) if model == "small" else ["Par", "is"]
        try:
            for word in words:
                sent.append(word)
                yield build_chunk(word)
        finally:
            sent.append("closed")

    async def stream_reply_async(model):
        chunks = stream_reply(model)
        try:
            for item in chunks:
                yield item
        finally:
            chunks.close()

    routed = asyncio.run(ROUTER.arun(stream_reply_async)) if is_async else ROUTER.run(stream_reply)
    assert routed.text == "Paris"
    assert sent.index("closed") < 35
    assert sent[-3:] == ["Par", "is", "closed"]


def test_stream_without_finish_reason_is_rejected(spans):
    routed = ROUTER.run(
        {"small": [build_chunk("Par")], "large": [build_chunk("Par"), build_chunk("is")]}.get
    )
    assert routed.text == "Paris"
    assert spans.get_values(attributes.ATTEMPT_REJECTION) == ["The reply was cut off."]


def test_capture_false_records_no_text(spans):
    replies = {"small": Completion("Paris " * 40, [0.0]), "large": CONFIDENT_REPLY}
    Router(["small", "large"], capture=False).run(replies.get)
    assert not any("Paris" in str(dict(span.attributes)) for span in spans.get_all())


def test_router_reads_openai_client_response():
    def build_completion(request):
        probability = 0.3 if request.body["model"] == "small" else 0.95
        return scripted_model.ScriptedCompletion("Paris", [("Paris", {"Paris": probability})])

    with scripted_model.ScriptedModel(build_completion) as server:
        client = openai.OpenAI(base_url=server.url, api_key="unused")
        messages = [{"role": "user", "content": "The capital of France?"}]
        routed = ROUTER.run(
            lambda model: client.chat.completions.create(
                model=model, messages=messages, logprobs=True
            )
        )
    assert (routed.model, routed.confidence) == ("large", pytest.approx(0.95))
