"""Benchmarks of failure modes and their pages."""

import os

import django

from tests.instance import Instance


def set_up_django(instance: Instance) -> None:
    os.environ |= {
        "DJANGO_SETTINGS_MODULE": "sluiceway.settings",
        "SLUICEWAY_DATA": str(instance.data),
        "DATABASE_URL": instance.get_status()["database_url"],
    }
    django.setup()
