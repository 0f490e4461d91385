"""Encryption of stored secrets, with a key derived from SECRET_KEY."""

from base64 import urlsafe_b64encode
from typing import TYPE_CHECKING, Any

from cryptography.fernet import Fernet, InvalidToken
from django.apps import apps
from django.db import connection, models
from django.utils.crypto import salted_hmac

from sluiceway_sdk.errors import SluicewayError

if TYPE_CHECKING:
    _TextField = models.TextField[str, str]
else:
    _TextField = models.TextField


def _build_cipher() -> Fernet:
    key = salted_hmac("sluiceway.encryption", "fields", algorithm="sha256").digest()
    return Fernet(urlsafe_b64encode(key))


class EncryptedTextField(_TextField):
    """Plain text in Python, a Fernet token in Postgres. It can't be filtered on."""

    def get_prep_value(self, value: Any) -> Any:
        return _build_cipher().encrypt(value.encode()).decode() if value else value

    def from_db_value(self, value: str | None, *_: object) -> str | None:
        return _build_cipher().decrypt(value).decode() if value else value


def check_secret_key() -> None:
    """Raise if SECRET_KEY cannot decrypt the stored secrets. Also works before migrating."""
    tables = connection.introspection.table_names()
    for model in apps.get_models():
        for field in model._meta.concrete_fields:
            if isinstance(field, EncryptedTextField) and model._meta.db_table in tables:
                # Read the row as JSON, because an older schema may lack this column.
                value = f"to_jsonb(t) ->> '{field.column}'"
                _check_decryptable(
                    f"SELECT {value} FROM {model._meta.db_table} t WHERE {value} <> ''"
                )


def _check_decryptable(query: str) -> None:
    with connection.cursor() as cursor:
        cursor.execute(f"{query} LIMIT 1")
        row = cursor.fetchone()
    try:
        if row:
            _build_cipher().decrypt(row[0])
    except InvalidToken:
        raise SluicewayError(
            "This is not the secret key that encrypted the database's secrets. Use the "
            "instance's own data directory (--data), or set SLUICEWAY_SECRET_KEY to its key."
        ) from None
