from tests.evals.audit.conftest import scenario

__all__ = ["scenario"]
