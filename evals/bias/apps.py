from importlib import import_module

from django.apps import AppConfig


class BiasConfig(AppConfig):
    name = "evals.bias"

    def ready(self) -> None:
        import_module("evals.bias.receivers")
