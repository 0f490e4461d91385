from evals.scoring.signals import traces_assessed
from evals.trends.models import Counted, Uncounted
from traces.erasure import Erasure, register_erasure_handler

traces_assessed.connect(Uncounted.enqueue_traces)


@register_erasure_handler
def delete_trace_facts(erasure: Erasure) -> None:
    """Delete the erased traces' facts. Buckets are kept, since they contain no trace text."""
    Counted.objects.filter(pk__in=erasure.trace_pks).delete()
