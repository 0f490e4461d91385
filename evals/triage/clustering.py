"""The clustering rule that assigns a failure to a failure mode.

Failures with different causes or failing steps never share a mode. Within one cause and step,
errors are clustered by the embedding of their message. Wrong answers share one general mode,
because a fault that affects all questions is a single fault. A topic is split off only when its
failure rate is far higher than its fraction of the traffic explains (see `topics`).
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

# Stored with each pattern. Increment it when a change here would assign a failure to another mode.
# Stored traces then keep their modes, and older patterns keep their own radius.
RULE_VERSION = 1

SAME_ERROR_SIMILARITY = 0.5
# After a reviewer moves a trace, only its near duplicates are assigned to the same mode.
NEAR_DUPLICATE_SIMILARITY = 0.92
# Prevents error messages that never repeat from creating one mode each.
MAX_PATTERNS_PER_STEP = 40
MAX_STEP_CHARS = 120
MAX_SIGNATURE_CHARS = 400

Vector = NDArray[np.float32]

_VARIABLE_PARTS = re.compile(
    r"""
      https?://\S+
    | (?<![\w.+-])[\w.+-]+@[\w-]+\.[\w.-]+
    | (?<!\w)'[^'\s]*'(?!\w) | "[^"\s]*"(?!\s*:) | “[^”]*”
    | (?<![a-z0-9_#-])(?![45]\d\d(?![\w-]|\.\d|\ ?m?s\b))
      [a-z_#-]*\d[a-z0-9_-]*(?:[.:,/]\d[a-z0-9_-]*)*
    """,
    re.VERBOSE | re.IGNORECASE,
)
_JSON_MESSAGE = re.compile(r"""["'](?:message|detail|error)["']: ?(["'])(.+?)(?:\1[,}]|$)""")
_MODULE_PATH = re.compile(r"^(?:[a-z_]\w*\.)+(?=[A-Z]\w*(?::|$))")
_BOILERPLATE = re.compile(r"\b(?:error|exception|code|failed|http)\b|[…:]", re.IGNORECASE)
_IDENTIFIER = re.compile(r"(?<![^\s/:=#-])(?:\d+|[0-9a-f-]{16,})(?![^\s/:])", re.I)


@dataclass(frozen=True)
class FailureSignature:
    """The properties of one failure that clustering uses."""

    cause: str
    step: str
    text: str
    is_error: bool

    @property
    def embedding_text(self) -> str:
        """The text to embed. Boilerplate words are removed, or all errors would be similar."""
        if not self.is_error:
            return self.text
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", self.text)
        return " ".join(_BOILERPLATE.sub(" ", spaced).split()) or self.text


@dataclass(frozen=True)
class FailureCluster:
    """The vectors whose cosine similarity to `centre` is at least `radius`, mapped to a mode.

    With `centre=None` it is the fallback for vectors that match no other cluster. `is_manual` means
    that a reviewer created it by moving a trace.
    """

    mode_id: int
    centre: Vector | None = None
    radius: float = 0.0
    is_manual: bool = False


def build_signature(cause: str, step: str, question: str, error: str) -> FailureSignature:
    text = normalize_error_message(error) if error else normalize_question(question)
    return FailureSignature(cause, _IDENTIFIER.sub("…", step[:MAX_STEP_CHARS]), text, bool(error))


def normalize_question(question: str) -> str:
    return " ".join(question[:MAX_SIGNATURE_CHARS].split())


def normalize_error_message(message: str) -> str:
    """Replace the ids, numbers, addresses and quoted values in `message`. Keep HTTP statuses."""
    lines = message.strip().splitlines() or [""]
    line = lines[-1] if lines[0].startswith("Traceback") else " ".join(lines[:8])
    line = " ".join(line[:MAX_SIGNATURE_CHARS].split())
    line = _MODULE_PATH.sub("", line)
    if body := _JSON_MESSAGE.search(line):
        line = line.partition("{")[0] + body[2]
    elif "{" in line:
        line = re.sub(r"""[{}"']""", "", line)
    return _VARIABLE_PARTS.sub("…", line)


def find_nearest_cluster(
    clusters: Iterable[FailureCluster], vector: Vector
) -> FailureCluster | None:
    """Return the most similar cluster that contains `vector`. Manual clusters take precedence."""
    matches = [
        ((cluster.is_manual, similarity), cluster)
        for cluster in clusters
        if cluster.centre is not None
        and (similarity := float(cluster.centre @ vector)) >= cluster.radius
    ]
    return max(matches, key=lambda match: match[0])[1] if matches else None


def select_cluster(
    signature: FailureSignature, vector: Vector, clusters: list[FailureCluster]
) -> FailureCluster | None:
    """Select among the `clusters` of `signature`'s cause and step. None means create a new one."""
    if nearest := find_nearest_cluster(clusters, vector):
        return nearest
    if needs_own_mode(signature, clusters):
        return None
    return next((cluster for cluster in clusters if cluster.centre is None), None)


def needs_own_mode(signature: FailureSignature, clusters: list[FailureCluster]) -> bool:
    return signature.is_error and is_below_pattern_limit(clusters)


def is_below_pattern_limit(clusters: list[FailureCluster]) -> bool:
    return sum(not cluster.is_manual for cluster in clusters) < MAX_PATTERNS_PER_STEP


def rank_by_centrality(vectors: Vector) -> list[int]:
    """Return the row indexes of `vectors` by descending similarity to their mean."""
    return [int(row) for row in np.argsort(-(vectors @ vectors.mean(axis=0)), kind="stable")]


def select_distinct_rows(vectors: Vector, order: Iterable[int], limit: int) -> list[int]:
    """Return the first `limit` rows in `order` that are not near duplicates of an earlier one."""
    selected_rows: list[int] = []
    for row in order:
        if len(selected_rows) == limit:
            break
        if (
            not selected_rows
            or float((vectors[selected_rows] @ vectors[row]).max()) < NEAR_DUPLICATE_SIMILARITY
        ):
            selected_rows.append(row)
    return selected_rows


def pack_vector(vector: Vector) -> bytes:
    return vector.astype("<f2").tobytes()


def unpack_vector(packed: bytes | memoryview) -> Vector:
    return np.frombuffer(packed, dtype="<f2").astype(np.float32)
