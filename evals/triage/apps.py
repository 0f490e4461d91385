from django.apps import AppConfig


class TriageConfig(AppConfig):
    name = "evals.triage"

    def ready(self) -> None:
        from evals.triage import receivers  # noqa: F401
