"""MLflow Tracing, which JSON-encodes every attribute, including those of other conventions."""

from sluiceway_sdk import attributes
from traces.dialects.base import ComputedSource, Dialect, build_kind_source, from_json
from traces.dialects.types import SpanKind

_TYPE_KEY = "mlflow.spanType"
_KINDS = (
    {kind.value: kind for kind in SpanKind}
    | {"chat_model": SpanKind.LLM}
    | dict.fromkeys(("workflow", "task", "parser"), SpanKind.CHAIN)
)


def _from_mlflow_json(key: str) -> ComputedSource:
    read = from_json(key).read
    return ComputedSource(key, lambda span: read(span) if _TYPE_KEY in span.values else None)


DIALECT = Dialect(
    kind=(build_kind_source(_TYPE_KEY, _KINDS),),
    input=(from_json("mlflow.spanInputs"),),
    output=(from_json("mlflow.spanOutputs"),),
    model=(from_json("mlflow.llm.model"),),
    requested_model=(from_json("mlflow.spanInputs", "model"),),
    provider=(from_json("mlflow.llm.provider"),),
    usage=("mlflow.chat.tokenUsage",),
    session_id=(_from_mlflow_json("session.id"),),
    user_id=(_from_mlflow_json("user.id"),),
    reference=(_from_mlflow_json(attributes.REFERENCE),),
)
