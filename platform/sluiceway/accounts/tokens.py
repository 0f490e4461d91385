"""Random tokens, of which only a digest is stored."""

import secrets
from hashlib import sha256


def generate_token() -> str:
    return secrets.token_hex(24)


def hash_token(token: str) -> str:
    # 192 random bits can't be guessed, so a slow password hash would add nothing.
    return sha256(token.encode(errors="replace")).hexdigest()
