"""Run the local models for natural language inference (NLI), ranking and embedding."""

import threading
import zlib
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from evals.judges.local.runtime import model_registry
from evals.text.tokenization import Language, detect_language, extract_terms

if TYPE_CHECKING:
    from evals.judges.local.runtime.encoder import Encoder, EncoderInput, EncoderOutput
    from evals.judges.local.runtime.onnx_graph import FloatArray

EMBEDDING_DIMENSIONS = 384
_MAX_EMBEDDED_CHARS = 1000

_encoders_lock = threading.Lock()
_encoders: dict[model_registry.PinnedModel, Encoder] = {}
_output_cache_lock = threading.Lock()
# Questions and passages repeat in production, and the metrics of one trace share their inputs.
_output_cache: LRUCache[tuple[model_registry.PinnedModel, EncoderInput], FloatArray] = LRUCache(
    maxsize=8192
)


class EntailmentLogits(NamedTuple):
    """Log-odds that a premise entails a hypothesis, and that it contradicts it."""

    entailed: float
    contradicted: float

    @classmethod
    def from_class_logits(
        cls, entailment: float, neutral: float, contradiction: float
    ) -> EntailmentLogits:
        return cls(
            float(entailment - np.logaddexp(neutral, contradiction)),
            float(contradiction - np.logaddexp(entailment, neutral)),
        )


class SecondStageOutput(NamedTuple):
    """`hidden_states` concatenates, for each output layer, the mean over the hypothesis tokens."""

    logits: EntailmentLogits
    hidden_states: FloatArray


def infer_entailment(pairs: Sequence[tuple[str, str]]) -> list[EntailmentLogits]:
    """Return the entailment logits of each (premise, hypothesis) in `pairs`."""
    is_chinese = is_any_chinese(text for pair in pairs for text in pair)
    model = model_registry.MULTILINGUAL_NLI if is_chinese else model_registry.ENGLISH_NLI
    return [
        EntailmentLogits.from_class_logits(*logits)
        for logits in _run_model(model, pairs, _apply_nli_head)
    ]


def run_second_stage_model(premise: str, hypothesis: str) -> SecondStageOutput:
    """Run the larger NLI model on one English pair."""
    [output] = _run_model(
        model_registry.SECOND_STAGE_NLI, [(premise, hypothesis)], _apply_second_stage_head
    )
    return SecondStageOutput(EntailmentLogits.from_class_logits(*output[:3]), output[3:])


def rank_passages(question: str, passages: Sequence[str]) -> list[float]:
    """Return, for each of the English `passages`, the logit that it answers `question`."""
    pairs = [(question, passage) for passage in passages]
    return [
        float(output[0])
        for output in _run_model(model_registry.RANKING, pairs, _apply_ranking_head)
    ]


def embed_texts(
    texts: Sequence[str], model: model_registry.PinnedModel = model_registry.EMBEDDING
) -> FloatArray:
    return np.array(_run_model(model, texts, _apply_embedding_head))


def embed_for_clustering(texts: Sequence[str]) -> NDArray[np.float32]:
    """Return a unit vector for each text, as the rows of an array.

    English uses the embedding model. Other languages use feature hashing of their terms, which
    clusters texts within one language and avoids downloading a model five times as large.
    """
    texts = [text[:_MAX_EMBEDDED_CHARS] for text in texts]
    vectors = np.zeros((len(texts), EMBEDDING_DIMENSIONS), np.float32)
    english_rows = [
        row for row, text in enumerate(texts) if detect_language(text) is Language.ENGLISH
    ]
    if english_rows:
        vectors[english_rows] = embed_texts([texts[row] for row in english_rows])
    for row in set(range(len(texts))).difference(english_rows):
        for term in {*extract_terms(texts[row])} or {texts[row]}:
            seed = zlib.crc32(term.encode(errors="replace"))
            vectors[row] += np.random.default_rng(seed).standard_normal(EMBEDDING_DIMENSIONS)
        vectors[row] /= np.linalg.norm(vectors[row])
    return vectors


def select_embedding_model(*texts: str) -> model_registry.PinnedModel:
    return (
        model_registry.MULTILINGUAL_EMBEDDING if is_any_chinese(texts) else model_registry.EMBEDDING
    )


def compute_similarity(first: str, second: str) -> float:
    return float(np.dot(*embed_texts([first, second], select_embedding_model(first, second))))


def clear_output_cache() -> None:
    """Clear the cached outputs, so that a benchmark measures the models and not the cache."""
    with _output_cache_lock:
        _output_cache.clear()


def load_encoder(model: model_registry.PinnedModel) -> Encoder:
    # Imported lazily, so that a process that never judges does not load ONNX Runtime.
    from evals.judges.local.runtime.encoder import Encoder

    with _encoders_lock:
        if model not in _encoders:
            model_directory = model_registry.locate_model(model)
            try:
                _encoders[model] = Encoder(model_directory, model.inner_layers)
            # Four libraries read these files, each with exceptions of its own.
            except Exception as error:
                raise model_registry.ModelUnavailable(
                    f"Could not load the judge model in {model_directory} ({error}). "
                    "Delete that directory to download it again."
                ) from error
        return _encoders[model]


def is_any_chinese(texts: Iterable[str]) -> bool:
    return any(detect_language(text) is Language.CHINESE for text in texts)


def _run_model(
    model: model_registry.PinnedModel,
    texts: Sequence[EncoderInput],
    head: Callable[[Encoder, EncoderOutput], FloatArray],
) -> list[FloatArray]:
    with _output_cache_lock:
        outputs = {
            text: _output_cache[model, text] for text in texts if (model, text) in _output_cache
        }
    if uncached_texts := [text for text in dict.fromkeys(texts) if text not in outputs]:
        encoder = load_encoder(model)
        outputs |= {
            uncached_texts[index]: head(encoder, text)
            for index, text in encoder.encode(uncached_texts)
        }
        with _output_cache_lock:
            _output_cache.update({(model, text): outputs[text] for text in uncached_texts})
    return [outputs[text] for text in texts]


def _apply_nli_head(encoder: Encoder, encoded: EncoderOutput) -> FloatArray:
    x = encoder.apply_dense(encoded.layers[-1, 0], "pooler.dense")
    gelu = x / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3)))
    return encoder.apply_dense(gelu, "classifier")


def _apply_second_stage_head(encoder: Encoder, encoded: EncoderOutput) -> FloatArray:
    hidden_states = encoded.layers[:, encoded.second_segment].mean(axis=1)
    return np.concatenate([_apply_nli_head(encoder, encoded), *hidden_states])


def _apply_ranking_head(encoder: Encoder, encoded: EncoderOutput) -> FloatArray:
    return encoder.apply_dense(
        np.tanh(encoder.apply_dense(encoded.layers[-1, 0], "pooler.dense")), "classifier"
    )


def _apply_embedding_head(_: Encoder, encoded: EncoderOutput) -> FloatArray:
    mean: FloatArray = encoded.layers[-1].mean(axis=0)
    return mean / np.linalg.norm(mean)
