"""Framework-independent labels: OpenTelemetry's general attributes, and Sluiceway's own."""

from sluiceway_sdk import attributes
from traces.dialects.base import Dialect

DIALECT = Dialect(
    session_id=("session.id",),
    user_id=("user.id", "enduser.id"),
    environment=("deployment.environment.name", "deployment.environment"),
    release=("service.version",),
    reference=(attributes.REFERENCE,),
    gate_run=(attributes.GATE_RUN,),
    task_id=(attributes.TASK_ID,),
)
