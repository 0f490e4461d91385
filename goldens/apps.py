from importlib import import_module

from django.apps import AppConfig


class GoldensConfig(AppConfig):
    name = "goldens"

    def ready(self) -> None:
        import_module("goldens.receivers")
