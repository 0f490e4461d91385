from importlib import import_module

from django.apps import AppConfig


class AuditConfig(AppConfig):
    name = "evals.audit"

    def ready(self) -> None:
        import_module("evals.audit.receivers")
