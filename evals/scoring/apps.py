from django.apps import AppConfig


class ScoringConfig(AppConfig):
    name = "evals.scoring"
    # Table names and recorded migrations derive from the label.
    label = "evals"

    def ready(self) -> None:
        from evals.scoring import receivers  # noqa: F401
