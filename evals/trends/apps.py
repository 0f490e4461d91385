from importlib import import_module

from django.apps import AppConfig


class TrendsConfig(AppConfig):
    name = "evals.trends"

    def ready(self) -> None:
        import_module("evals.trends.receivers")
