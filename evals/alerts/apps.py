from django.apps import AppConfig


class AlertsConfig(AppConfig):
    name = "evals.alerts"

    def ready(self) -> None:
        from evals.alerts import receivers  # noqa: F401
